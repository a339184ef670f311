import { Bar } from './Bar';
import { toLine } from './labels';
import type { Timeline } from './Timeline';

export interface Failure {
  bar: Bar;
  /** The enclosing work was retried, or did not fail. */
  isSurvived: boolean;
}

/** Lists each failure once, with the fatal ones first. */
export function listFailures({ failed }: Timeline): Failure[] {
  const failures = failed.filter(isWorthListing).map((bar) => ({ bar, isSurvived: isSurvived(bar) }));
  return failures.sort((a, b) => Number(a.isSurvived) - Number(b.isSurvived));
}

/** Why a bar failed, in a line. */
export function failureReason({ error, closing }: Bar): string {
  if (error) return toLine(error);
  return closing?.topic === 'validation:complete' ? toLine(closing.output) : '';
}

function isWorthListing(bar: Bar): boolean {
  switch (bar.kind) {
    case 'task':
    case 'attempt':
      return true;
    case 'call':
    case 'check':
      // If its task or attempt failed too, that entry covers it.
      return !(bar.parent?.outcome === 'failed' && ['task', 'attempt'].includes(bar.parent.kind));
    case 'run':
    case 'phase':
      return !isExplained(bar);
    default:
      return false;
  }
}

/** Whether a failed bar inside this one already accounts for its failure. */
function isExplained({ current, error, closing }: Bar): boolean {
  const cause = closing?.topic === 'phase:failed' ? closing.error : closing;
  const isTaskFailure = (cause as { code?: unknown } | undefined)?.code === 'TASK_FAILED';
  return current.contents.some(
    (item) => item instanceof Bar && item.outcome === 'failed' && (item.error === error || isTaskFailure),
  );
}

function isSurvived(bar: Bar): boolean {
  return bar.kind === 'attempt' || (bar.lane !== bar && bar.lane.outcome !== 'failed');
}
