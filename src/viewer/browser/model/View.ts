import { type OperatorFunction, defer, scan } from 'rxjs';
import type { HarnessEvent } from '../../../events/HarnessEvent';
import type { Message, Standing } from '../../Message';
import type { Bar } from './Bar';
import { Timeline } from './Timeline';

/** What a feed gives: the messages, and word of a lost connection. */
export type News = Message | { kind: 'lost' };

/** All that the page knows. */
export interface View {
  timeline: Timeline;
  /** Absent while the events so far are still loading. */
  standing?: Standing;
  isLost?: boolean;
  /** The page is a file, and will learn no more. */
  isSaved: boolean;
}

export type RunState =
  | 'loading'
  | 'waiting'
  | 'running'
  | 'complete'
  | 'failed'
  | 'cancelled'
  | 'dead'
  | 'snapshot'
  | 'disconnected'
  | 'unreadable';

export type BarState = NonNullable<Bar['outcome']> | 'running' | 'planned';

/** Folds the news into a view. */
export function views(isSaved: boolean): OperatorFunction<News, View> {
  const next = (view: View, news: News): View => {
    if (news.kind === 'reset') return { timeline: new Timeline(), isSaved };
    if (news.kind === 'lost') return { ...view, isLost: true };
    if (news.kind === 'standing') return { ...view, standing: news, isLost: false };
    for (const stored of news.events) view.timeline.add(revived(stored, view.timeline.latest));
    return { ...view };
  };
  return (news$) => defer(() => news$.pipe(scan(next, { timeline: new Timeline(), isSaved })));
}

/** Only a run that is known to live is `running`. */
export function stateOfRun({ timeline, standing, isLost, isSaved }: View): RunState {
  const { outcome } = timeline.run;
  if (outcome && outcome !== 'unfinished') return outcome;
  if (isLost) return 'disconnected';
  if (!standing) return 'loading';
  if (standing.problem) return 'unreadable';
  if (timeline.events.length === 0) return 'waiting';
  if (!standing.alive) return 'dead';
  return isSaved ? 'snapshot' : 'running';
}

export function stateOfBar(bar: Bar, isRunning: boolean): BarState {
  return bar.outcome ?? (bar.start === undefined ? 'planned' : isRunning ? 'running' : 'unfinished');
}

function revived(stored: unknown, latest: number): HarnessEvent {
  const event = stored as Record<string, unknown>;
  const time = Date.parse(String(event.timestamp));
  event.timestamp = new Date(Number.isNaN(time) ? latest : time);
  if (event.topic === 'harness:status' && typeof event.until === 'string')
    event.until = new Date(event.until);
  if (event.topic === 'harness:plan' && !Array.isArray(event.tasks)) event.tasks = [];
  return stored as HarnessEvent;
}
