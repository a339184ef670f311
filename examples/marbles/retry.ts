import { setTimeout as sleep } from 'node:timers/promises';
import { CodingAgent, defineHarness } from '@openharness/sdk';
import { retry, timer } from 'rxjs';

const RETRIES = 2;
/** Twenty minutes, then forty. */
const backOff = (failures: number) => failures * 20 * 60_000;

/** Fixes a bug, and waits longer after each failure. */
export const Retry = defineHarness({
  agents: { coder: CodingAgent },
  run: ({ agents, task }, bug: string) =>
    agents.coder
      .execute$(bug)
      .pipe(retry({ count: RETRIES, delay: (_, failures) => timer(backOff(failures)) }), task('T1')),
});

/** The same, with promises. */
export const AsyncRetry = defineHarness({
  agents: { coder: CodingAgent },
  run: ({ agents, task }, bug: string) =>
    task('T1', async ({ signal }) => {
      for (let failures = 1; ; failures++) {
        try {
          return await agents.coder.execute(bug);
        } catch (error) {
          if (failures > RETRIES) throw error;
          await sleep(backOff(failures), undefined, { signal });
        }
      }
    }),
});
