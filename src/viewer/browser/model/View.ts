import { defer, type OperatorFunction, scan } from 'rxjs';
import type { HarnessEvent } from '../../../events/HarnessEvent';
import type { Message, RunStatus } from '../../Message';
import { Timeline } from './Timeline';

/** A message, or notice that the connection was lost. */
export type FeedMessage = Message | { kind: 'lost' };

/** Everything that the page knows about the run. */
export interface View {
  timeline: Timeline;
  /** Absent while the events so far are still loading. */
  status?: RunStatus;
  isDisconnected?: boolean;
  /** The page is a saved file, and gets no updates. */
  isSaved: boolean;
}

export const RUN_STATE_LABELS = {
  loading: 'Loading',
  waiting: 'Not started',
  running: 'Running',
  complete: 'Complete',
  failed: 'Failed',
  cancelled: 'Interrupted',
  dead: 'Died',
  snapshot: 'Snapshot',
  disconnected: 'Disconnected',
  unreadable: 'Unreadable',
};
export type RunState = keyof typeof RUN_STATE_LABELS;

/** Reduces the feed's messages to a view. */
export function toViews(isSaved: boolean): OperatorFunction<FeedMessage, View> {
  const reduce = (view: View, message: FeedMessage): View => {
    if (message.kind === 'reset') return { timeline: new Timeline(), isSaved };
    if (message.kind === 'lost') return { ...view, isDisconnected: true };
    if (message.kind === 'standing') return { ...view, status: message, isDisconnected: false };
    for (const stored of message.events) view.timeline.add(reviveEvent(stored, view.timeline.latest));
    return { ...view };
  };
  return (messages$) => defer(() => messages$.pipe(scan(reduce, { timeline: new Timeline(), isSaved })));
}

/** A run is `running` only if its process is known to be alive. */
export function runState({ timeline, status, isDisconnected, isSaved }: View): RunState {
  const { outcome } = timeline.run;
  if (outcome && outcome !== 'unfinished') return outcome;
  if (isDisconnected) return 'disconnected';
  if (!status) return 'loading';
  if (status.problem) return 'unreadable';
  if (timeline.events.length === 0) return 'waiting';
  if (!status.alive) return 'dead';
  return isSaved ? 'snapshot' : 'running';
}

/** Restores the dates of a JSON event, and repairs fields that would break the page. */
function reviveEvent(stored: unknown, latest: number): HarnessEvent {
  const event = stored as Record<string, unknown>;
  const time = Date.parse(String(event.timestamp));
  event.timestamp = new Date(Number.isNaN(time) ? latest : time);
  if (event.topic === 'harness:status' && typeof event.until === 'string')
    event.until = new Date(event.until);
  if (event.topic === 'harness:plan' && !Array.isArray(event.tasks)) event.tasks = [];
  return stored as HarnessEvent;
}
