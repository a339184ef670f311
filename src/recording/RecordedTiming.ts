import { callKind } from '../events/callKinds';
import type { HarnessEvent, MemoEvent } from '../events/HarnessEvent';
import { isFromWorkflow } from '../events/Selector';
import { parentId } from '../steps/stepIds';

/** When a recorded step ran. */
export interface Interval {
  /** 0 for the first run of the recording, 1 for the run that resumed it, and so on. */
  run: number;
  startSeq: number;
  /** When the workflow got its result. */
  endSeq: number;
  /** How long the workflow's own code took before it started the step, in milliseconds. */
  delay: number;
  /** It did not end synchronously, and so not before a value that was at hand, as in `merge(call$, of(cached))`. */
  tookTime?: boolean;
  /** How long it took when it was performed, however often it has been repeated since. */
  ms?: number;
}

type Start = Pick<Interval, 'startSeq' | 'delay'> & { time?: number };

/** Notes when the steps of a recording ran, by the event that ended each. It leaves out those that a rerun may skip. */
export class RecordedTiming {
  readonly intervals = new WeakMap<HarnessEvent, Interval>();
  /** By step id, as are `ends`. */
  private readonly starts = new Map<string, Start>();
  private readonly ends = new Map<string, HarnessEvent>();
  /** By span. */
  private readonly callIds = new Map<string, string>();
  /** When a step last ended in each task. The key `undefined` stands for the whole run. */
  private readonly lastActive = new Map<string | undefined, number>();
  private run: number;

  /** @param runsBefore How many runs came before the first that it observes. */
  constructor(runsBefore = 0) {
    this.run = runsBefore - 1;
  }

  observe(event: HarnessEvent): void {
    const { metadata } = event;
    if (isFromWorkflow(event)) return;
    switch (event.topic) {
      case 'harness:start':
        this.run++;
        for (const map of [this.starts, this.ends, this.callIds]) map.clear();
      // falls through
      case 'harness:command':
        // The wait of a paused run is not the workflow's own, in any task.
        this.lastActive.clear();
        return this.noteActivity(event);
      case 'agent:session_start':
        this.callIds.set(metadata.spanId, event.callId);
      // falls through
      case 'validation:start':
      case 'harness:question':
        return void this.starts.set(event.callId, {
          startSeq: event.seq,
          time: +event.timestamp,
          delay: this.timeSinceActivity(event),
        });
      case 'agent:session_end': {
        const callId = this.callIds.get(metadata.spanId) ?? '';
        if (callKind(event).isWork) return this.end(callId, event);
        const narratedEnd = event.heldReply && this.ends.get(parentId(callId));
        const interval = narratedEnd && this.intervals.get(narratedEnd);
        if (interval) interval.endSeq = event.seq;
        return;
      }
      case 'validation:complete':
      case 'harness:answer':
        return this.end(event.callId, event);
      case 'harness:memo':
        return this.endMemo(event);
    }
  }

  private endMemo(event: MemoEvent): void {
    if (event.since === undefined) return this.noteActivity(event);
    for (const id of event.innerSteps ?? []) this.intervals.delete(this.ends.get(id) ?? event);
    // It has no start event, and began between two others.
    this.starts.set(event.callId, { startSeq: event.since - 0.5, delay: 0 });
    this.end(event.callId, event);
  }

  private end(stepId: string, event: HarnessEvent): void {
    // A resume repeats an answer without its question.
    const { time, ...start }: Start = this.starts.get(stepId) ?? { startSeq: -1, delay: 0 };
    this.intervals.set(event, {
      ...start,
      run: this.run,
      endSeq: event.seq,
      tookTime: tookTime(event, time),
      ms: (event as { tookMs?: number }).tookMs ?? (time === undefined ? undefined : +event.timestamp - time),
    });
    this.ends.set(stepId, event);
    this.noteActivity(event);
  }

  private noteActivity({ metadata, timestamp }: HarnessEvent): void {
    this.lastActive.set(metadata.taskId, +timestamp).set(undefined, +timestamp);
  }

  private timeSinceActivity({ metadata, timestamp }: HarnessEvent): number {
    const since = this.lastActive.get(metadata.taskId) ?? this.lastActive.get(undefined) ?? +timestamp;
    return Math.max(+timestamp - since, 0);
  }
}

/** A reply says so itself, since a runner that answers synchronously can still take a millisecond. */
function tookTime(end: HarnessEvent, startTime: number | undefined): boolean {
  if (end.topic === 'agent:session_end' && !end.error) return end.tookTime === true;
  return 'cancelled' in end || +end.timestamp !== startTime;
}
