// Turns the flags of a run into what the library takes.
import type { CodingSettings } from '../board/CodingInput';
import type { HarnessOptions } from '../harness/HarnessOptions';
import { findAgentHarness } from '../runners/findAgentHarness';
import type { Runner } from '../runners/Runner';
import { shellRunner } from '../runners/shellRunner';
import { waitOutLimits } from '../runners/waitOutLimits';
import { resolveQueueUrl } from './queueUrl';
import type { RunFlags } from './runFlags';

export type Options = Omit<HarnessOptions, 'overrides'>;

/** The options of the run, for any workflow. */
export function toOptions(flags: RunFlags): Options {
  const { model, allowAll, allowedTools, narrator, replay } = flags;
  return {
    ...{ model, allowAll, allowedTools, narrator },
    addDirs: flags.addDir,
    runner: waitOutLimits(createRunner(flags), { patienceMs: flags.patience }),
    budget: { usd: flags.budget, calls: flags.maxCalls },
    mode: replay === undefined ? 'live' : 'replay',
    recording: replay,
    history: false,
  };
}

/** How the tasks of a list are done. */
export function toSettings(flags: RunFlags): CodingSettings {
  const { only, skip, limit, group, context, retries, review, keepGoing, maxFailures } = flags;
  const { commit, commitMessage, parallel, setup, copy } = flags;
  return {
    ...{ only, skip, limit, group, context, retries, review, keepGoing, maxFailures },
    ...{ commit, commitMessage, parallel, setup, copy },
    checks: flags.check,
    timeoutMs: flags.timeout,
  };
}

function createRunner({
  agent = 'claude',
  queue,
  replay,
  timeout,
  idleTimeout,
  backgroundTimeout,
}: RunFlags): Runner {
  const limits = { timeoutMs: timeout, idleTimeoutMs: idleTimeout, backgroundTimeoutMs: backgroundTimeout };
  if (queue !== undefined && replay === undefined) {
    if (agent !== 'claude')
      process.stderr.write('With --queue, each worker chooses its agent, so --agent has no effect here.\n');
    const { queueRunner } = require('../queue') as typeof import('../queue');
    return queueRunner({ url: resolveQueueUrl(queue), ...limits });
  }
  // An unknown name is refused before anything is printed.
  if (replay === undefined) findAgentHarness(agent, process.cwd());
  return shellRunner(agent, limits);
}
