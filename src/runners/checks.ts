// What every runner refuses before it starts an agent.
import { existsSync } from 'node:fs';
import { HarnessError } from '../events/HarnessError';
import type { TimeLimits } from './processes/runProcess';
import type { AgentRequest } from './Runner';

export function checkTimeLimits(limits: TimeLimits): void {
  for (const name of ['timeoutMs', 'idleTimeoutMs'] as const) {
    if ((limits[name] ?? 0) >= 0) continue;
    throw new HarnessError(
      'INVALID_USAGE',
      `${name} is ${limits[name]}. Give milliseconds, or 0 for no limit.`,
    );
  }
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
