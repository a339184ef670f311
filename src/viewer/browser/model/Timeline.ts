import { concat, defer, type Observable, Subject } from 'rxjs';
import { callKind } from '../../../events/callKinds';
import type { HarnessEvent, StatusEvent } from '../../../events/HarnessEvent';
import { addToTally, NOTHING_USED, type Tally } from '../../../events/Tally';
import { type Progress, progress } from '../../../operators/progress';
import { type Span, spans } from '../../../operators/spans';
import { usage } from '../../../operators/usage';
import { Bar, type Item, type Kind, type Track } from './Bar';
import { toText } from './labels';

/** A run as a tree of bars, which grows an event at a time. */
export class Timeline {
  readonly run = new Bar('run', '');
  readonly events: HarnessEvent[] = [];
  /** Every bar that failed, in the order in which they failed. */
  readonly failed: Bar[] = [];
  /** Tasks that have not started, by id. */
  readonly planned = new Map<string, Bar[]>();
  readonly topics = new Set<string>();
  /** Keyed by the id in lower case. */
  readonly taskIds = new Map<string, string>();
  progress: Progress = { total: 0, completed: 0, failed: 0, running: [] };
  total: Tally = NOTHING_USED;
  /** The time of the latest event. */
  latest = 0;

  private readonly added$ = new Subject<HarnessEvent>();
  private readonly bySpan = new Map<string, Bar>();
  private readonly byCall = new Map<string, Bar>();

  /** The events so far, then each new one. */
  readonly events$: Observable<HarnessEvent> = defer(() => concat(this.events, this.added$));

  constructor() {
    this.added$.pipe(spans()).subscribe(({ spanId, outcome, error }) => {
      const bar = this.bySpan.get(spanId);
      if (bar) this.close(bar, outcome, error?.message);
    });
    this.added$.pipe(progress()).subscribe((counts) => (this.progress = counts));
    this.added$.pipe(usage()).subscribe(({ total }) => (this.total = total));
  }

  add(event: HarnessEvent): void {
    // The `agent:text` that follows holds the same text.
    if (event.topic === 'agent:text_delta') return;
    if (this.events.push(event) === 1) this.run.beginAt(event);
    this.latest = Math.max(this.latest, +event.timestamp);
    this.topics.add(event.topic);
    this.place(event);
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

  private place(event: HarnessEvent): void {
    switch (event.topic) {
      case 'harness:start':
        this.run.name = toText(event.name);
        return;
      case 'harness:complete':
        return this.close(this.run, 'complete');
      case 'harness:error':
        return this.close(
          this.run,
          ['ABORTED', 'AWAITING_INPUT'].includes(event.code) ? 'cancelled' : 'failed',
          event.message,
        );
      case 'phase:start':
        return void this.open('phase', event.name, event);
      case 'task:start':
        this.unplan(event.id);
        return void this.open('task', event.id, event);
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
        for (const bar of [...call.ancestors, call]) bar.tally = addToTally(bar.tally, event);
        return;
      }
      case 'harness:plan':
        for (const id of event.tasks.map(String)) {
          const bar = new Bar('task', id, this.run);
          if (!this.planned.get(id)?.push(bar)) this.planned.set(id, [bar]);
        }
        break;
      case 'harness:status':
        this.applyStatus(event);
        break;
    }
    if (!isBarEdge(event) && event.topic !== 'harness:memo') this.findBar(event).current.contents.push(event);
  }

  private open(kind: Kind, name: string, event: HarnessEvent): Bar {
    const { spanId, parentSpanId = '' } = event.metadata;
    const parent = this.bySpan.get(kind === 'tool' ? spanId : parentSpanId) ?? this.run;
    const bar = new Bar(kind, toText(name), parent.current).beginAt(event);
    this.bySpan.set(toSpanId(event), bar);
    if (kind !== 'narration') parent.current.contents.push(bar);

    const { lane } = parent;
    if (kind === 'task') this.taskIds.set(bar.name.toLowerCase(), bar.name);
    if (kind === 'phase' || kind === 'task') lane.lanes.push(bar);
    if (kind === 'call' || kind === 'check') {
      bar.track = lane.tracks.find(({ bars }) => bars.at(-1)?.outcome ?? !bars.length) ?? lane.addTrack();
      bar.track.bars.push(bar);
    }
    return bar;
  }

  private close(bar: Bar, outcome: Span['outcome'], error?: string): void {
    const closing = this.events.at(-1) as HarnessEvent;
    const ending = { outcome, end: +closing.timestamp, error: error && toText(error) };
    Object.assign(bar.current, ending);
    Object.assign(bar, ending, { closing });
    if (outcome === 'failed') this.failed.push(bar);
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

  private unplan(id: string): void {
    const bars = this.planned.get(id);
    bars?.pop();
    if (bars?.length === 0) this.planned.delete(id);
  }
}

/** Whether an event is only the start or the end of a bar. */
export function isBarEdge({ type, topic }: HarnessEvent): boolean {
  return (
    ['phase', 'task', 'validation', 'error'].includes(type) ||
    /^(harness:(start|complete)|agent:(session_start|session_end|tool_result))$/.test(topic)
  );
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
    Object.assign(first, { start: lane.start, tally: lane.tally, contents: lane.contents });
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
