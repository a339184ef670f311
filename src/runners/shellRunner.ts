import { defer } from 'rxjs';
import { perRun } from '../events/perRun';
import { checkTimeLimits } from './checks';
import type { AgentHarness } from './findAgentHarness';
import type { TimeLimits } from './processes/runProcess';
import type { Runner } from './Runner';

export interface ShellRunnerOptions extends TimeLimits {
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
  checkTimeLimits(options);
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
