import { isKeyed } from '../options/validate';
import { defaultRunner } from '../runners/defaultRunner';
import type { Runner } from '../runners/Runner';
import { waitOutLimits, waitOutOutages } from '../runners/waitOutLimits';
import type { RunOptions } from './HarnessOptions';

/** Carries out the option `waitOutOutages`, so that an outage fails no task. */
export function withOutageWaits(options: RunOptions): RunOptions {
  const { runner, runners } = options;
  // What is not valid stays as it is, for the run to refuse.
  const wrap = (given?: Runner): Runner | undefined =>
    typeof given === 'function' ? waitOutOutages(given) : given;
  const wrapped = isKeyed(runners) && Object.entries(runners).map(([key, own]) => [key, wrap(own)] as const);
  return {
    ...options,
    runner: wrap(runner) ?? waitOutLimits(defaultRunner()),
    runners: wrapped ? Object.fromEntries(wrapped) : runners,
  };
}
