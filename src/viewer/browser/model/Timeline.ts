import { concat, defer, type Observable, Subject } from 'rxjs';
import { callKind } from '../../../events/callKinds';
import type { HarnessEvent, StatusEvent } from '../../../events/HarnessEvent';
import { addToTally, NOTHING_USED, type Tally } from '../../../events/Tally';
import { type Progress, progress } from '../../../operators/progress';
import { type Span, spans } from '../../../operators/spans';
import { usage } from '../../../operators/usage';
import { Bar, type Item, type Kind, type Track } from './Bar';
import { beginAttempt } from './beginAttempt';
import { textOf } from './textOf';

/** A run as a tree of bars, which grows an event at a time. */
export class Timeline {
  readonly run = new Bar('run', '');
  readonly events: HarnessEvent[] = [];
  /** Every bar that failed, in the order of failing. */
  readonly failed: Bar[] = [];
  /** Tasks that have not started, by id. */
  readonly planned = new Map<string, Bar[]>();
  readonly topics = new Set<string>();
  /** By their lower case. */
  readonly taskIds = new Map<string, string>();
  progress: Progress = { total: 0, completed: 0, failed: 0, running: [] };
  total: Tally = NOTHING_USED;
  /** The time of the latest event. */
  latest = 0;

  private readonly added$ = new Subject<HarnessEvent>();
  private readonly bySpan = new Map<string, Bar>();
  private readonly byCall = new Map<string, Bar>();

  /** The events so far, then each that comes. */
  readonly events$: Observable<HarnessEvent> = defer(() => concat(this.events, this.added$));

  constructor() {
    this.added$.pipe(spans()).subscribe((span) => this.closeSpan(span));
    this.added$.pipe(progress()).subscribe((counts) => (this.progress = counts));
    this.added$.pipe(usage()).subscribe(({ total }) => (this.total = total));
  }

  add(event: HarnessEvent): void {
    if (this.events.push(event) === 1) this.run.beginAt(event);
    this.latest = Math.max(this.latest, +event.timestamp);
    this.topics.add(event.topic);
    this.place(event);
    this.added$.next(event);
  }

  /** The bar that an event opens, closes or happens in. */
  barOf(event: HarnessEvent): Bar {
    const told = event.topic === 'agent:narrative' && this.byCall.get(event.callId ?? '');
    return told || (this.bySpan.get(spanIdOf(event)) ?? this.bySpan.get(event.metadata.spanId) ?? this.run);
  }

  trackOf(item: Item): Track {
    return (item instanceof Bar ? item : this.barOf(item)).track;
  }

  private place(event: HarnessEvent): void {
    switch (event.topic) {
      case 'harness:start':
        this.run.name = textOf(event.name);
        return;
      case 'harness:complete':
        return this.close(this.run, 'complete');
      case 'harness:error':
        return this.close(this.run, event.code === 'ABORTED' ? 'cancelled' : 'failed', event.message);
      case 'phase:start':
        return void this.open('phase', event.name, event);
      case 'task:start':
        this.unplan(event.id);
        return void this.open('task', event.id, event);
      case 'agent:session_start': {
        const kind = callKind(event).isStep ? 'call' : 'narration';
        return void this.byCall.set(event.callId, this.open(kind, event.agent, event));
      }
      case 'validation:start':
        return void this.open('check', event.command, event);
      case 'agent:tool_call':
        return void this.open('tool', event.name, event);
      case 'agent:session_end': {
        const call = this.barOf(event);
        for (const bar of [...call.ancestors, call]) bar.tally = addToTally(bar.tally, event);
        return;
      }
      case 'harness:plan':
        for (const id of event.tasks) this.plan(String(id));
        break;
      case 'harness:status':
        this.heed(event);
        break;
    }
    if (!isEdge(event) && event.topic !== 'harness:memo') this.barOf(event).current.story.push(event);
  }

  private open(kind: Kind, name: string, event: HarnessEvent): Bar {
    const { spanId, parentSpanId = '' } = event.metadata;
    const parent = this.bySpan.get(kind === 'tool' ? spanId : parentSpanId) ?? this.run;
    const bar = new Bar(kind, textOf(name), parent.current).beginAt(event);
    this.bySpan.set(spanIdOf(event), bar);
    if (kind !== 'narration') parent.current.story.push(bar);

    const { lane } = parent;
    if (kind === 'task') this.taskIds.set(bar.name.toLowerCase(), bar.name);
    if (kind === 'phase' || kind === 'task') lane.lanes.push(bar);
    if (kind === 'call' || kind === 'check') {
      bar.track = lane.tracks.find(({ bars }) => bars.at(-1)?.outcome ?? !bars.length) ?? lane.addTrack();
      bar.track.bars.push(bar);
    }
    return bar;
  }

  private closeSpan({ spanId, outcome, error }: Span): void {
    const bar = this.bySpan.get(spanId);
    if (bar) this.close(bar, outcome, error?.message);
  }

  private close(bar: Bar, outcome: Span['outcome'], error?: string): void {
    const closing = this.events.at(-1) as HarnessEvent;
    const ending = { outcome, end: +closing.timestamp, error: error && textOf(error) };
    Object.assign(bar.current, ending);
    Object.assign(bar, ending, { closing });
    if (outcome === 'failed') this.failed.push(bar);
  }

  private heed(status: StatusEvent): void {
    const bar = this.barOf(status);
    const failed = typeof status.attempt === 'number' && beginAttempt(bar.lane, status, status.attempt);
    if (failed) this.failed.push(failed);

    const end = Number(status.until);
    if (end > +status.timestamp) {
      const wait = new Bar('wait', 'Wait', bar).beginAt(status);
      bar.track.waits.push(Object.assign(wait, { end, outcome: 'complete', story: [status] }));
    }
  }

  private plan(id: string): void {
    const same = this.planned.get(id) ?? [];
    same.push(new Bar('task', id, this.run));
    this.planned.set(id, same);
  }

  private unplan(id: string): void {
    const same = this.planned.get(id);
    same?.pop();
    if (same?.length === 0) this.planned.delete(id);
  }
}

/** Whether an event is only the start or the end of a bar. */
export function isEdge({ type, topic }: HarnessEvent): boolean {
  return (
    ['phase', 'task', 'validation', 'error'].includes(type) ||
    /^(harness:(start|complete)|agent:(session_start|session_end|tool_result))$/.test(topic)
  );
}

/** As `spans()` names it. */
function spanIdOf(event: HarnessEvent): string {
  const { spanId } = event.metadata;
  return event.type === 'agent' && 'id' in event ? `${spanId}/${event.id}` : spanId;
}
