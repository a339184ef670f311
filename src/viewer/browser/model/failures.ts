import { Bar } from './Bar';
import { toLine, toText } from './labels';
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

/** The lines of a check's output that may name its cause, best first. */
const TROUBLE = [/Error\b.*:|^\s*not ok|[✗✖●] \w/, /error|fail/i, /\S/];

/** Why a bar failed, in a line. */
export function failureReason(bar: Bar): string {
  const { closing, verdict } = findCause(bar) ?? bar;
  if (verdict) return toLine(`Rejected: ${verdict.feedback}`);
  if (closing?.topic !== 'validation:complete') return toLine(bar.error ?? bar.task?.reason ?? '');
  // A check prints its cause last.
  const lines = toText(closing.output).trim().split('\n').slice(-100);
  const line = TROUBLE.map((pattern) => lines.findLast((one) => pattern.test(one))).find(Boolean) ?? '';
  return toLine(bar.kind === 'check' ? line : `${line} (${toLine(closing.command, 40)})`);
}

/** The failed check or the rejecting review that a task's or an attempt's error quotes. */
export function findCause({ current, error = '' }: Bar): Bar | undefined {
  const last = current.contents.findLast((item) => item instanceof Bar);
  const { closing, verdict } = last ?? {};
  if (verdict?.passed === false) return error.includes(verdict.feedback.trim()) ? last : undefined;
  const isQuoted =
    closing?.topic === 'validation:complete' && !closing.passed && error.includes(closing.command);
  return isQuoted ? last : undefined;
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
