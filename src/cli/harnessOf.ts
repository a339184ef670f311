import { HarnessError } from '../events/HarnessError';
import type { Harness } from '../harness/Harness';
import type { HarnessOptions } from '../harness/HarnessOptions';
import type { Invocation } from '../recording/Journal';
import { shellRunner } from '../runners/shellRunner';
import { waitOutLimits } from '../runners/waitOutLimits';
import type { CodingInput, CodingSettings } from '../workflows/CodingInput';
import { codingWorkflow } from '../workflows/codingWorkflow';
import type { RunFlags } from './runFlags';

type Options = Omit<HarnessOptions, 'overrides'>;

/** The harness that a command and its flags stand for. */
export function harnessOf(
  { command, argument, flags }: Invocation<RunFlags>,
  more: Options,
): Harness<object, CodingInput, unknown> {
  const options = { ...optionsOf(flags), ...more };
  if (command === 'run') return codingWorkflow.create({ tasksPath: argument, ...settingsOf(flags) }, options);
  throw new HarnessError(
    'RECORDING_VERSION',
    `This release has no command "${command}". Upgrade @openharness/sdk.`,
  );
}

function optionsOf(flags: RunFlags): Options {
  const { agent, model, allowAll, allowedTools, narrator, timeout, idleTimeout, replay } = flags;
  return {
    ...{ model, allowAll, allowedTools, narrator },
    runner: waitOutLimits(shellRunner(agent, { timeoutMs: timeout, idleTimeoutMs: idleTimeout })),
    budget: { usd: flags.budget, calls: flags.maxCalls },
    mode: replay === undefined ? 'live' : 'replay',
    recording: replay,
    history: false,
  };
}

function settingsOf(flags: RunFlags): CodingSettings {
  const { only, limit, retries, review, keepGoing, commit, parallel, setup } = flags;
  return {
    only,
    limit,
    retries,
    review,
    keepGoing,
    commit,
    parallel,
    setup,
    checks: flags.check,
    timeoutMs: flags.timeout,
  };
}
