import { defer } from 'rxjs';
import { isKeyed } from '../events/optionRules';
import { perRun } from '../events/perRun';
import { refuse, validate } from '../events/refusals';
import { checkTimeLimits } from './checks';
import type { AgentHarness } from './findAgentHarness';
import type { Runner } from './Runner';
import type { CallLimits } from './timeToStop';

export interface ShellRunnerOptions extends CallLimits {
  /** Takes the place of `process.env`, both for the script and for finding it. */
  env?: NodeJS.ProcessEnv;
}

/**
 * Runs each call through an agent harness: a script that is given the request in `KO_*` variables.
 *
 * @example
 * Workflow.create(input, { runner: shellRunner('claude', { timeoutMs: 30 * 60_000 }) });
 */
export function shellRunner(name: string, options: ShellRunnerOptions = {}): Runner {
  if (typeof name !== 'string')
    refuse('name', name, "the name of an agent harness, as in shellRunner('claude')");
  checkTimeLimits(options);
  validate('env', options.env, ['an object of variables, such as process.env', isKeyed]);
  const lookUps = perRun((run): { cwd?: string; found?: AgentHarness } => ({ cwd: run?.cwd }));
  const runner: Runner = (request) =>
    defer(() => {
      // Loaded on first use, with the decoders: a test or a replay starts no program.
      const { findAgentHarness } = require('./findAgentHarness') as typeof import('./findAgentHarness');
      const { callScript } = require('./callScript') as typeof import('./callScript');
      const lookUp = lookUps();
      lookUp.found ??= findAgentHarness(name, lookUp.cwd ?? request.cwd, options.env);
      return callScript(lookUp.found, request, options);
    });
  return name === 'claude' ? Object.assign(runner, { narratorModel: 'haiku' }) : runner;
}
