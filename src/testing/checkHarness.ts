import { HarnessError } from '../events/HarnessError';
import type { Harness } from '../harness/Harness';

/** Refuses what is not one run of a workflow, such as the workflow itself. */
export function checkHarness(given: unknown, where: string): void {
  if ((given as Partial<Harness> | undefined)?.events$) return;
  throw new HarnessError(
    'INVALID_USAGE',
    `${where} is not a harness. Give it Workflow.create(input, options), and do not call run() on that.`,
  );
}
