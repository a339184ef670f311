import { concat, defer, type Observable, Subject } from 'rxjs';
import { callKind } from '../../../events/callKinds';
import { codeOf } from '../../../events/errorCodes';
import type { HarnessEvent, StatusEvent } from '../../../events/HarnessEvent';
import { addToTally } from '../../../events/Tally';
import { type Span, spans } from '../../../operators/spans';
import { RunOverview } from '../../../sinks/overview/RunOverview';
import type { TaskOverview } from '../../../sinks/overview/TaskTable';
import { whyStopped } from '../../../sinks/whyStopped';
import { Bar, type Item, type Kind, type Track } from './Bar';
import { Documents } from './Documents';
import { findVerdict } from './findVerdict';
import { toText } from './labels';
import { TaskWork } from './TaskWork';

/** A run as a tree of bars, which grows an event at a time. */
export class Timeline {
  readonly run = new Bar('run', '');
  readonly events: HarnessEvent[] = [];
  /** Every bar that failed, in the order in which they failed. */
  readonly failed: Bar[] = [];
  /** What the terminal and the report say of the run too. */
  readonly overview = new RunOverview();
  /** The latest bar of each task, whether or not it has started. */
  readonly tasks = new Map<Readonly<TaskOverview>, Bar>();
  readonly topics = new Set<string>();
  /** Keyed by the id in lower case. */
  readonly taskIds = new Map<string, string>();
  readonly documents = new Documents();

  private readonly added$ = new Subject<HarnessEvent>();
  /** The bar in which a call was made, by the part of the call's id that names its scope. */
  private readonly callers = new Map<string, Bar | undefined>();
  private readonly bySpan = new Map<string, Bar>();
  private readonly byCall = new Map<string, Bar>();

  /** The events so far, then each new one. */
  readonly events$: Observable<HarnessEvent> = defer(() => concat(this.events, this.added$));

  constructor() {
    this.added$.pipe(spans()).subscribe(({ spanId, outcome, error }) => {
      const bar = this.bySpan.get(spanId);
      if (bar) this.close(bar, outcome, error?.message);
    });
    this.run.overview = this.overview;
  }

  /** The time of the latest event. */
  get latest(): number {
    return this.overview.latest;
  }

  /** The tasks that have not started. */
  get planned(): Bar[] {
    return [...this.tasks.values()].filter(({ start }) => start === undefined);
  }

  add(event: HarnessEvent): void {
    // The `agent:text` that follows holds the same text.
    if (event.topic === 'agent:text_delta') return;
    if (this.events.push(event) === 1) this.run.beginAt(event);
    this.topics.add(event.topic);
    const task = this.overview.add(event);
    for (const added of this.overview.tasks.slice(this.tasks.size)) this.addTask(added);
    this.place(event, task);
    this.noteResults(event);
    this.added$.next(event);
  }

  /** The bar that an event opens, closes or happens in. */
  findBar(event: HarnessEvent): Bar {
    const narratedCall = event.topic === 'agent:narrative' && this.byCall.get(event.callId ?? '');
    return (
      narratedCall || (this.bySpan.get(toSpanId(event)) ?? this.bySpan.get(event.metadata.spanId) ?? this.run)
    );
  }

  findTrack(item: Item): Track {
    return (item instanceof Bar ? item : this.findBar(item)).track;
  }

  private place(event: HarnessEvent, task?: Readonly<TaskOverview>): void {
    switch (event.topic) {
      case 'harness:start':
        this.run.name = toText(event.name);
        return;
      case 'harness:complete':
        return this.close(this.run, 'complete');
      case 'harness:error':
        return this.close(
          this.run,
          this.overview.outcome === 'failed' ? 'failed' : 'cancelled',
          event.message,
        );
      case 'phase:start':
        return void this.open('phase', event.name, event);
      case 'task:start':
        return void this.open('task', event.id, event, task && this.takeBar(task));
      case 'agent:session_start': {
        const kind = callKind(event).isWork ? 'call' : 'narration';
        return void this.byCall.set(event.callId, this.open(kind, event.agent, event));
      }
      case 'validation:start':
        return void this.open('check', event.command, event);
      case 'agent:tool_call':
        return void this.open('tool', event.name, event);
      case 'agent:session_end': {
        const call = this.findBar(event);
        if (event.agent === 'Reviewer' && !event.error) call.verdict = findVerdict(toText(event.output));
        for (const bar of [...call.ancestors, call]) bar.tally = addToTally(bar.tally, event);
        return;
      }
      case 'harness:command':
        // A command for a task that has not started happens in the run's span, but belongs in the task's details too.
        if ('taskId' in event && !task)
          this.planned.find(({ name }) => name === event.taskId)?.contents.push(event);
        break;
      case 'harness:status':
        this.applyStatus(event);
        break;
    }
    if (!isBarEdge(event) && event.topic !== 'harness:memo') this.findBar(event).current.contents.push(event);
  }

  private noteResults(event: HarnessEvent): void {
    const bar = this.findBar(event);
    this.documents.add(event, bar);
    const stepId = event.topic === 'harness:memo' ? String(event.callId) : bar.stepId;
    if (stepId === undefined || bar.kind === 'narration') return;
    const scopeId = stepId.replace(/\/[^/]*$/, '');
    if (event.topic === 'agent:session_start') this.callers.set(scopeId, bar.parent);
    // A skipped task has closed by the time that its files are put in order.
    const owner = (event.metadata.taskId === undefined && this.callers.get(scopeId)) || bar;
    for (let outer: Bar | undefined = owner; outer; outer = outer.parent)
      if (outer.kind === 'task') (outer.work ??= new TaskWork()).add(event, stepId);
  }

  private open(kind: Kind, name: string, event: HarnessEvent, planned?: Bar): Bar {
    const { spanId, parentSpanId = '' } = event.metadata;
    const parent = this.bySpan.get(kind === 'tool' ? spanId : parentSpanId) ?? this.run;
    const bar = planned ?? new Bar(kind, toText(name), parent.current);
    bar.beginAt(event).parent = parent.current;
    this.bySpan.set(toSpanId(event), bar);
    if (kind !== 'narration') parent.current.contents.push(bar);

    const { lane } = parent;
    if (bar.isReused) for (const outer of bar.ancestors) outer.hasReusedWork = true;
    if (kind === 'phase' || kind === 'task') lane.lanes.push(bar);
    if (kind === 'call' || kind === 'check') {
      bar.track = lane.tracks.find(({ bars }) => bars.at(-1)?.outcome ?? !bars.length) ?? lane.addTrack();
      bar.track.bars.push(bar);
    }
    return bar;
  }

  private close(bar: Bar, ended: Span['outcome'], error?: string): void {
    const closing = this.events.at(-1) as HarnessEvent;
    const outcome = wasStopped(closing) ? 'cancelled' : ended;
    const ending = { outcome, end: +closing.timestamp, error: error && toText(error) };
    Object.assign(bar.current, ending);
    Object.assign(bar, ending, { closing });
    bar.work?.close();
    if (outcome === 'failed' || (outcome === 'complete' && bar.task?.state === 'failed'))
      this.failed.push(bar);
  }

  private applyStatus(status: StatusEvent): void {
    const bar = this.findBar(status);
    const failed = typeof status.attempt === 'number' && beginAttempt(bar.lane, status, status.attempt);
    if (failed) this.failed.push(failed);

    const end = Number(status.until);
    if (end > +status.timestamp) {
      const wait = new Bar('wait', 'Wait', bar).beginAt(status);
      bar.track.waits.push(Object.assign(wait, { end, outcome: 'complete', contents: [status] }));
    }
  }

  private addTask(task: Readonly<TaskOverview>): Bar {
    const bar = new Bar('task', toText(task.id), this.run);
    bar.task = task;
    this.tasks.set(task, bar);
    this.taskIds.set(bar.name.toLowerCase(), bar.name);
    return bar;
  }

  /** A planned task keeps its bar, and so stays selected as it starts. One that starts again gets a new bar. */
  private takeBar(task: Readonly<TaskOverview>): Bar {
    const bar = this.tasks.get(task) as Bar;
    if (bar.start === undefined) return bar;
    bar.task = undefined;
    return this.addTask(task);
  }
}

/** Whether an event is only the start or the end of a bar. */
export function isBarEdge({ type, topic }: HarnessEvent): boolean {
  return (
    ['phase', 'task', 'validation', 'error'].includes(type) ||
    /^(harness:(start|complete)|agent:(session_start|session_end|tool_result))$/.test(topic)
  );
}

/** Whether an event ends work that was stopped, as by the budget, and so did not fail. */
function wasStopped(closing: HarnessEvent): boolean {
  return closing.topic === 'agent:session_end'
    ? codeOf(closing.error) === 'BUDGET_REACHED'
    : whyStopped(closing) !== undefined;
}

/** The id that `spans()` gives to the event's span. */
function toSpanId(event: HarnessEvent): string {
  const { spanId } = event.metadata;
  return event.type === 'agent' && 'id' in event ? `${spanId}/${event.id}` : spanId;
}

/** Starts the attempt that a status announces. Returns the previous attempt, now marked as failed. */
function beginAttempt(lane: Bar, status: StatusEvent, number: number): Bar | undefined {
  if (lane.attempts.length === 0 && number > 1) {
    // No event announces a first attempt, so it adopts everything that came before the second.
    const first = new Bar('attempt', `Attempt ${number - 1}`, lane);
    Object.assign(first, {
      start: lane.start,
      tally: lane.tally,
      hasReusedWork: lane.hasReusedWork,
      contents: lane.contents,
    });
    for (const item of first.contents) if (item instanceof Bar) item.parent = first;
    lane.attempts.push(first);
    lane.contents = [first];
  }
  const failed = lane.attempts.at(-1);
  if (failed)
    Object.assign(failed, { end: +status.timestamp, outcome: 'failed', error: toText(status.message) });
  const attempt = new Bar('attempt', `Attempt ${number}`, lane).beginAt(status);
  lane.attempts.push(attempt);
  lane.contents.push(attempt);
  return failed;
}
