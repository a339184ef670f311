// What every runner refuses before it starts an agent.
import { existsSync } from 'node:fs';
import { HarnessError } from '../events/HarnessError';
import { isAmount, validateOptionsObject } from '../events/optionRules';
import { type Rule, validateEach } from '../events/refusals';
import type { TimeLimits } from './processes/runProcess';
import type { AgentRequest } from './Runner';

// The text '0' is truthy, and so would be a limit that has run out at once.
const TIME_LIMIT: Rule = [
  'a number of milliseconds, or 0 for no limit',
  (value) => [0, null, false, ''].includes(value as never) || (isAmount(value) && Number(value) > 0),
];

/** Refuses time limits that would be misread. `of` names the function that was given them. */
export function checkTimeLimits(limits: TimeLimits, of = 'a runner'): void {
  validateOptionsObject(of, limits, '{ timeoutMs: 60_000 }');
  validateEach(limits, { timeoutMs: TIME_LIMIT, idleTimeoutMs: TIME_LIMIT, backgroundTimeoutMs: TIME_LIMIT });
}

export function checkBudget({ maxCostUsd = Infinity }: AgentRequest): void {
  if (maxCostUsd <= 0) {
    throw new HarnessError(
      'BUDGET_REACHED',
      'Nothing is left to spend on this call. Raise the budget to go on.',
    );
  }
}

export function checkFolder(cwd: string): void {
  if (!existsSync(cwd))
    throw new HarnessError('INVALID_USAGE', `The folder ${cwd} does not exist. Check the cwd.`);
}
