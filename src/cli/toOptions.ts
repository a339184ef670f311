// Turns the flags of a run into what the library takes.
import type { CodingSettings } from '../board/CodingInput';
import { HarnessError } from '../events/HarnessError';
import type { HarnessOptions } from '../harness/HarnessOptions';
import { findAgentHarness } from '../runners/findAgentHarness';
import type { Runner } from '../runners/Runner';
import { shellRunner } from '../runners/shellRunner';
import type { CallLimits } from '../runners/timeToStop';
import { waitOutLimits } from '../runners/waitOutLimits';
import { withFallback } from '../runners/withFallback';
import { resolveQueueUrl } from './queueUrl';
import { DEFAULT_AGENT, type RunFlags } from './runFlags';
import { say } from './say';
import { resolveStopTime } from './stopTime';

export type Options = Omit<HarnessOptions, 'overrides'>;

const ROLE_FLAGS = { reviewAgent: '--review-agent', fallbackAgent: '--fallback-agent' };

/** The options of the run, for any workflow. */
export function toOptions(flags: RunFlags): Options {
  const { model, allowAll, allowedTools, narrator, replay, until } = flags;
  return {
    ...{ model, allowAll, allowedTools, narrator },
    commitBranch: flags.branch,
    addDirs: flags.addDir,
    sandbox: toSandbox(flags),
    runner: waitOutLimits(createRunner(flags), { patienceMs: flags.patience }),
    budget: {
      usd: flags.budget,
      calls: flags.maxCalls,
      until: until === undefined ? undefined : resolveStopTime(until),
    },
    mode: replay === undefined ? 'live' : 'replay',
    recording: replay,
    history: false,
  };
}

export function toSandbox({
  sandbox,
  allowHost = [],
}: Pick<RunFlags, 'sandbox' | 'allowHost'>): Options['sandbox'] {
  return sandbox && { allowHosts: allowHost };
}

/** How the tasks of a list are done. */
export function toSettings(flags: RunFlags): CodingSettings {
  const { only, skip, limit, group, context, retries, review, keepGoing, maxFailures } = flags;
  const { commit, commitMessage, parallel, setup, copy, escalateModel, reviewModel } = flags;
  return {
    ...{ only, skip, limit, group, context, retries, review, keepGoing, maxFailures },
    ...{ commit, commitMessage, parallel, setup, copy, escalateModel, reviewModel },
    checks: flags.check,
    timeoutMs: flags.timeout,
  };
}

/** The `runners` that `run` or `ask` takes besides `toOptions`. Another workflow may have no agents of these keys. */
export function toReviewRunners(flags: RunFlags, command: string): Options['runners'] {
  const name = findOtherAgent(flags, 'reviewAgent');
  if (name === undefined) return undefined;
  const runner = waitOutLimits(createLocalRunner(name, flags), { patienceMs: flags.patience });
  return { reviewer: runner, ...(command === 'ask' && { verifier: runner }) };
}

function createRunner(flags: RunFlags): Runner {
  const { agent = DEFAULT_AGENT, queue, replay } = flags;
  const name = findOtherAgent(flags, 'fallbackAgent');
  if (queue !== undefined && replay === undefined) {
    if (agent !== DEFAULT_AGENT)
      say('With --queue, each worker chooses its agent, so --agent has no effect here.');
    const { queueRunner } = require('../queue') as typeof import('../queue');
    return queueRunner({ url: resolveQueueUrl(queue), ...toLimits(flags) });
  }
  const first = createLocalRunner(agent, flags);
  return name === undefined ? first : withFallback(first, createLocalRunner(name, flags), { name });
}

/** The agent harness that a role's flag names, unless that is `--agent` itself. */
function findOtherAgent(flags: RunFlags, role: keyof typeof ROLE_FLAGS): string | undefined {
  const { agent = DEFAULT_AGENT, queue, replay, [role]: name } = flags;
  if (name === undefined || queue === undefined || replay !== undefined)
    return name === agent ? undefined : name;
  const message = `With --queue, each worker chooses its agent, so ${ROLE_FLAGS[role]} cannot be followed. Leave one of the two out.`;
  throw new HarnessError('INVALID_USAGE', message);
}

function createLocalRunner(name: string, flags: RunFlags): Runner {
  // An unknown name is refused before anything is printed.
  if (flags.replay === undefined) findAgentHarness(name, process.cwd());
  return shellRunner(name, toLimits(flags));
}

function toLimits({ timeout, idleTimeout, backgroundTimeout }: RunFlags): CallLimits {
  return { timeoutMs: timeout, idleTimeoutMs: idleTimeout, backgroundTimeoutMs: backgroundTimeout };
}
