import { callKind } from '../events/callKinds';
import type { HarnessEvent } from '../events/HarnessEvent';

/** When a recorded step ran. */
export interface Interval {
  /** 0 for the first run of the recording, 1 for the run that resumed it, and so on. */
  run: number;
  startSeq: number;
  endSeq: number;
  /** How long the workflow's own code took before it started the step, in milliseconds. */
  delay: number;
}

type Start = Pick<Interval, 'startSeq' | 'delay'>;

/** Notes when the calls, checks and questions of a recording ran, by the event that ended each. */
export class RecordedTiming {
  readonly intervals = new WeakMap<HarnessEvent, Interval>();
  private readonly started = new Map<string, Start>();
  /** When a step last ended in each task. The key `undefined` stands for the whole run. */
  private readonly lastActive = new Map<string | undefined, number>();
  private run = -1;

  observe(event: HarnessEvent): void {
    const { seq, topic, timestamp, metadata } = event;
    if (event.type === 'agent' && !callKind(event).isWork) return;
    if (topic === 'harness:start') {
      this.run++;
      this.started.clear();
      this.lastActive.clear();
    }
    const step = event.type === 'harness' && 'callId' in event ? event.callId : metadata.spanId;
    if (STARTS.has(topic)) {
      const since = this.lastActive.get(metadata.taskId) ?? this.lastActive.get(undefined) ?? +timestamp;
      this.started.set(step, { startSeq: seq, delay: Math.max(+timestamp - since, 0) });
    } else if (ENDS.has(topic)) {
      // A resume repeats an answer without its question.
      const start = this.started.get(step) ?? { startSeq: -1, delay: 0 };
      this.intervals.set(event, { ...start, run: this.run, endSeq: seq });
      this.started.delete(step);
    }
    if (!ENDS.has(topic) && !OTHER_ACTIVITY.has(topic)) return;
    // The wait of a paused run is not the workflow's own, in any task.
    if (topic === 'harness:command') this.lastActive.clear();
    this.lastActive.set(metadata.taskId, +timestamp).set(undefined, +timestamp);
  }
}

const STARTS = new Set(['agent:session_start', 'validation:start', 'harness:question']);
const ENDS = new Set(['agent:session_end', 'validation:complete', 'harness:answer']);
const OTHER_ACTIVITY = new Set(['harness:start', 'harness:memo', 'harness:command']);
