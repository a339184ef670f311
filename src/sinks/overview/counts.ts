import type { TaskState } from '../../events/HarnessEvent';

/** How many tasks are in each state. */
export type Counts = Record<TaskState | 'total', number>;

export const NO_TASKS: Readonly<Counts> = {
  total: 0,
  passed: 0,
  failed: 0,
  running: 0,
  skipped: 0,
  waiting: 0,
  stopped: 0,
  pending: 0,
};

/** What the user reads for each state. */
const STATE_WORDS: Readonly<Record<TaskState, string>> = {
  passed: 'passed',
  failed: 'failed',
  running: 'running',
  skipped: 'skipped',
  waiting: 'waiting',
  stopped: 'stopped',
  pending: 'not run',
};

/** `2/5 passed, 0 failed, 1 skipped, 2 not run`. */
export function formatCounts(counts: Counts): string {
  const others = listCounts(counts, ['running', 'skipped', 'waiting', 'stopped', 'pending']);
  return [`${counts.passed}/${counts.total} passed`, `${counts.failed} failed`, ...others].join(', ');
}

/** Such as `1 skipped`, for each of these states that has a task. */
export function listCounts(counts: Counts, states: readonly TaskState[]): string[] {
  return states.flatMap((state) => (counts[state] > 0 ? `${counts[state]} ${STATE_WORDS[state]}` : []));
}
