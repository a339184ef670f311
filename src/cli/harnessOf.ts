import { HarnessError } from '../events/HarnessError';
import type { HarnessOptions } from '../harness/HarnessOptions';
import type { Invocation } from '../recording/Journal';
import { findAgentHarness } from '../runners/findAgentHarness';
import type { Runner } from '../runners/Runner';
import { shellRunner } from '../runners/shellRunner';
import { waitOutLimits } from '../runners/waitOutLimits';
import type { Sink } from '../sinks/Sink';
import type { CodingSettings } from '../workflows/CodingInput';
import { codingWorkflow } from '../workflows/codingWorkflow';
import type { Proposal } from '../workflows/request/RequestInput';
import { requestWorkflow } from '../workflows/request/requestWorkflow';
import { askApproval } from './dialogue';
import { queueUrl } from './queueUrl';
import type { RunFlags } from './runFlags';

type Options = Omit<HarnessOptions, 'overrides'>;

/** A harness that has its input. */
interface Runnable {
  pipeTo(sink: Sink): Runnable;
  run(): Promise<{ result: unknown }>;
}

/** The harness that a command and its flags stand for. */
export function harnessOf({ command, argument, flags }: Invocation<RunFlags>, more: Options): Runnable {
  const options = { ...optionsOf(flags), ...more };
  if (command === 'run') return codingWorkflow.create({ tasksPath: argument, ...settingsOf(flags) }, options);
  if (command === 'ask') {
    const stream = flags.json ? process.stderr : process.stdout;
    const approve = flags.yes ?? ((proposal: Proposal) => askApproval(proposal, stream));
    return requestWorkflow.create(
      { request: argument, intent: flags.intent, approve, ...settingsOf(flags) },
      options,
    );
  }
  throw new HarnessError(
    'RECORDING_VERSION',
    `This release has no command "${command}". Upgrade @openharness/sdk.`,
  );
}

function runnerOf({ agent, queue, replay, timeout, idleTimeout, backgroundTimeout }: RunFlags): Runner {
  const limits = { timeoutMs: timeout, idleTimeoutMs: idleTimeout, backgroundTimeoutMs: backgroundTimeout };
  if (queue !== undefined && replay === undefined) {
    if (agent !== 'claude')
      process.stderr.write('With --queue, each worker chooses its agent, so --agent has no effect here.\n');
    const { queueRunner } = require('../queue') as typeof import('../queue');
    return queueRunner({ url: queueUrl(queue), ...limits });
  }
  // An unknown name is refused before anything is printed.
  if (replay === undefined) findAgentHarness(agent, process.cwd());
  return shellRunner(agent, limits);
}

function optionsOf(flags: RunFlags): Options {
  const { model, allowAll, allowedTools, narrator, replay } = flags;
  return {
    ...{ model, allowAll, allowedTools, narrator },
    addDirs: flags.addDir,
    runner: waitOutLimits(runnerOf(flags), { patienceMs: flags.patience }),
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
    checks: flags.check || undefined,
    timeoutMs: flags.timeout,
  };
}
