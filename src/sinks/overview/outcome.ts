import { isCancelByCommand } from '../../events/errorCodes';
import type { HarnessCompleteEvent, HarnessErrorEvent } from '../../events/HarnessEvent';

/** How a run stands. `waiting` is for a person, `stopped` is by a limit, and `interrupted` is by Ctrl-C, a kill or an uncaught skip. */
export type Outcome = 'running' | 'complete' | 'failed' | 'waiting' | 'stopped' | 'interrupted';

const BY_CODE = new Map<string, Outcome>([
  ['AWAITING_INPUT', 'waiting'],
  ['NOT_APPROVED', 'waiting'],
  ['BUDGET_REACHED', 'stopped'],
  ['ABORTED', 'interrupted'],
]);

/** The outcome of the run that this event closes. */
export function outcomeOf(closing: HarnessCompleteEvent | HarnessErrorEvent): Outcome {
  if (closing.topic === 'harness:error')
    return isCancelByCommand(closing) ? 'interrupted' : (BY_CODE.get(closing.code) ?? 'failed');
  return listWaiting(closing.result).length > 0 ? 'waiting' : 'complete';
}

/** The ids of the tasks that a run's result leaves for a person. */
export function listWaiting(result: unknown): string[] {
  const { waiting } = Object(result) as { waiting?: unknown };
  return Array.isArray(waiting) ? waiting.map(String) : [];
}
