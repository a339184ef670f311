import { defer, filter, map, type OperatorFunction } from 'rxjs';
import stringWidth from 'string-width';
import { callKind } from '../../events/callKinds';
import type { HarnessEvent } from '../../events/HarnessEvent';
import { formatCost, formatDuration } from '../figures';
import { listCounts } from '../overview/counts';
import type { RunOverview } from '../overview/RunOverview';
import { type TaskOverview, timeOf } from '../overview/TaskTable';
import type { EventInRun } from '../overview/withOverview';
import { excerpt } from '../printable';
import { paint, truncate } from './styling';

/** A running task, or the calls and checks that are in no task. */
interface Activity {
  task?: TaskOverview;
  start: Date;
  /** The running agent or command. */
  action?: string;
  narrative?: string;
  /** The end of a wait. */
  until?: Date;
}

/** The running activities, oldest first. */
export type Activities = ReadonlyMap<unknown, Activity>;

/** Emits the same mutable map after each change. */
export function trackActivities(): OperatorFunction<EventInRun, Activities> {
  return (events$) =>
    defer(() => {
      const all = new Map<TaskOverview | undefined, Activity & { open: number }>();
      const apply = ({ event, task }: EventInRun): boolean => {
        const change = toChange(event);
        const { opens = 0, ...fields } = change ?? {};
        if (!change || (opens <= 0 && !all.has(task))) return false;
        const activity = all.get(task) ?? { task, start: event.timestamp, open: 0 };
        all.set(task, { ...activity, ...fields, open: activity.open + opens });
        if (activity.open + opens === 0) all.delete(task);
        return true;
      };
      return events$.pipe(
        filter(apply),
        map(() => all),
      );
    });
}

/** How an event changes its activity. `opens` is added to the count of open tasks, calls and checks. */
function toChange(event: HarnessEvent): (Partial<Activity> & { opens?: number }) | undefined {
  if (event.type === 'agent' && !callKind(event).isWork) return undefined;
  switch (event.topic) {
    case 'task:start':
      return { opens: 1 };
    case 'agent:session_start':
      return { opens: 1, action: event.agent };
    case 'validation:start':
      return { opens: 1, action: `$ ${event.command}` };
    case 'task:complete':
    case 'task:failed':
    case 'agent:session_end':
    case 'validation:complete':
      return { opens: -1, action: undefined, until: undefined };
    case 'agent:narrative':
      return { narrative: event.text };
    case 'harness:status':
      return event.until ? { until: event.until } : {};
    default:
      return undefined;
  }
}

/** Everything that the live area shows. */
interface LiveState {
  activities: Activities;
  run: RunOverview;
  now: number;
  columns: number;
  rows: number;
}

export const FRAME_MS = 125;
const SPINNER = [...'⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'];

/** The lines of the live area. None is wider than the window, and together they take half its height at most. */
export function renderLiveArea(state: LiveState): string[] {
  const { activities } = state;
  const maxLines = Math.max(1, Math.floor(state.rows / 2) - 2);
  const width = Math.min(state.columns - 1, 120);
  const shown = takeFirst(activities, activities.size <= maxLines ? maxLines : maxLines - 1);
  const hasDetails = activities.size * 2 <= maxLines;

  const lines = shown.flatMap((activity) => {
    const wait = formatWait(activity, state.now);
    const narrative =
      activity.narrative && paint('dim', truncate(`    💭 ${excerpt(activity.narrative, 200)}`, width));
    const detail = wait ? paint('yellow', truncate(`    ${wait}`, width)) : narrative;
    const title = formatTitle(activity, state.now, width, hasDetails ? undefined : wait);
    return hasDetails && detail ? [title, detail] : [title];
  });
  if (shown.length < activities.size)
    lines.push(paint('dim', truncate(`  … ${activities.size - shown.length} more at work`, width)));
  return [...lines, formatProgress(state, width)].slice(-Math.max(1, state.rows - 2));
}

// Avoids copying the whole map for every frame.
function takeFirst(activities: Activities, count: number): Activity[] {
  const first: Activity[] = [];
  for (const activity of activities.values()) {
    if (first.length === count) break;
    first.push(activity);
  }
  return first;
}

function formatTitle(activity: Activity, now: number, width: number, wait?: string): string {
  const { task, start, action } = activity;
  const attempt = task?.attempts ?? 1;
  const name = task ? `[${excerpt(task.id, 60)}] ${excerpt(task.title, 200)}` : excerpt(action ?? '', 200);
  const facts = [
    attempt > 1 && `attempt ${attempt}`,
    wait ?? (task && excerpt(action ?? '', 24)),
    formatDuration(task ? timeOf(task, now) : Math.max(0, now - +start)),
  ];
  // In a narrow window the name takes priority over the facts.
  const right = truncate(facts.filter(Boolean).join(' · '), width - 18);
  const left = truncate(name, width - 6 - stringWidth(right));
  const gap = ' '.repeat(Math.max(0, width - 4 - stringWidth(left) - stringWidth(right)));
  const spinner = SPINNER[Math.floor(now / FRAME_MS) % SPINNER.length] as string;
  return `  ${paint('cyan', spinner)} ${left}${gap}${paint(attempt > 1 || wait ? 'yellow' : 'dim', right)}`;
}

function formatWait({ until }: Activity, now: number): string | undefined {
  if (!until || +until <= now) return undefined;
  const end = until.toLocaleString('sv').slice(+until - now < 86_400_000 ? 11 : 0);
  return `waits until ${end} (${formatDuration(+until - now)} left)`;
}

function formatProgress({ run, now }: LiveState, width: number): string {
  const { total, passed, failed } = run.counts;
  const facts = [
    total > 0 && `${passed}/${total}`,
    ...listCounts(run.counts, ['failed', 'skipped', 'waiting', 'stopped']),
    run.isPaused && 'paused',
    formatDuration(run.timeAt(now)),
    formatCost(run.used),
  ];
  const text = truncate(facts.filter(Boolean).join(' · '), width - 2);
  const length = Math.min(30, width - 4 - stringWidth(text));
  if (total === 0 || length < 5) return `  ${text}`;
  const good = Math.round((length * passed) / total);
  const ended = Math.round((length * (passed + failed)) / total);
  const bar =
    paint('green', '█'.repeat(good)) +
    paint('red', '▓'.repeat(ended - good)) +
    paint('dim', '░'.repeat(length - ended));
  return `  ${bar}  ${text}`;
}
