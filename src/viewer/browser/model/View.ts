import { defer, type OperatorFunction, scan } from 'rxjs';
import type { HarnessEvent } from '../../../events/HarnessEvent';
import type { Message, RunStatus } from '../../Message';
import { Timeline } from './Timeline';

/** A message, or notice that the connection was lost. */
export type FeedMessage = Message | { kind: 'lost'; connection: View['connection'] };

/** Everything that the page knows about the run. */
export interface View {
  timeline: Timeline;
  /** Absent while the events so far are still loading. */
  status?: RunStatus;
  /** Set while the page has no connection. After a refusal it tries no more. */
  connection?: 'retrying' | 'refused';
  /** The page is a saved file, and gets no updates. */
  isSaved: boolean;
}

export const RUN_STATE_LABELS = {
  loading: 'Loading',
  unstarted: 'Not started',
  running: 'Running',
  paused: 'Paused',
  waiting: 'Waiting for you',
  stopped: 'Stopped',
  complete: 'Complete',
  failed: 'Failed',
  interrupted: 'Interrupted',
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
    if (message.kind === 'lost') return { ...view, connection: message.connection };
    if (message.kind === 'standing') return applyStatus(view, message);
    for (const stored of message.events) view.timeline.add(reviveEvent(stored, view.timeline.latest));
    return { ...view };
  };
  return (messages$) => defer(() => messages$.pipe(scan(reduce, { timeline: new Timeline(), isSaved })));
}

function applyStatus(view: View, status: RunStatus): View {
  const { overview, events } = view.timeline;
  const next = { ...view, status, connection: undefined };
  if (runState(next) === 'dead') overview.markDead();
  else if (status.alive && !overview.closing && overview.outcome !== 'running') {
    // The run was taken for dead, and its overview cannot take that back.
    next.timeline = new Timeline();
    for (const event of events) next.timeline.add(event);
  }
  return next;
}

/** A run is `running` only if its process is known to be alive. */
export function runState({ timeline, status, connection, isSaved }: View): RunState {
  const { closing, outcome, isPaused } = timeline.overview;
  if (closing) return outcome;
  if (connection) return 'disconnected';
  if (!status) return 'loading';
  if (status.problem) return 'unreadable';
  if (timeline.events.length === 0) return 'unstarted';
  if (!status.alive) return 'dead';
  return isSaved ? 'snapshot' : isPaused ? 'paused' : 'running';
}

/** Whether the run's clock advances. */
export function isLive(view: View): boolean {
  return ['running', 'paused'].includes(runState(view));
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
