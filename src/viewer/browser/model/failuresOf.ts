import { Bar } from './Bar';
import { gistOf } from './textOf';
import type { Timeline } from './Timeline';

export interface Failure {
  bar: Bar;
  /** The work around it went on, or went well in the end. */
  isPast: boolean;
}

/** Each thing that went wrong, once, with those that ended work first. */
export function failuresOf({ failed }: Timeline): Failure[] {
  const failures = failed.filter(isWorthListing).map((bar) => ({ bar, isPast: isPast(bar) }));
  return failures.sort((a, b) => Number(a.isPast) - Number(b.isPast));
}

/** Why a bar failed, in a line. */
export function reasonOf({ error, closing }: Bar): string {
  if (error) return gistOf(error);
  return closing?.topic === 'validation:complete' ? gistOf(closing.output) : '';
}

function isWorthListing(bar: Bar): boolean {
  switch (bar.kind) {
    case 'task':
    case 'attempt':
      return true;
    case 'call':
    case 'check':
      // The task or attempt that it brought down is listed, and shows it.
      return !(bar.parent?.outcome === 'failed' && ['task', 'attempt'].includes(bar.parent.kind));
    case 'run':
    case 'phase':
      return !isExplained(bar);
    default:
      return false;
  }
}

function isExplained({ current, error, closing }: Bar): boolean {
  const code = closing?.topic === 'harness:error' ? closing.code : codeIn(closing);
  return current.story.some(
    (item) =>
      item instanceof Bar && item.outcome === 'failed' && (item.error === error || code === 'TASK_FAILED'),
  );
}

function codeIn(closing: Bar['closing']): unknown {
  return closing?.topic === 'phase:failed' && (closing.error as { code?: unknown } | undefined)?.code;
}

function isPast(bar: Bar): boolean {
  return bar.kind === 'attempt' || (bar.lane !== bar && bar.lane.outcome !== 'failed');
}
