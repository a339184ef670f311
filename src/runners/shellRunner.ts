import { defer, type Observable } from 'rxjs';
import type { RunnerEvent } from '../events/RunnerEvent';
import { validateTimeLimits } from '../options/rules';
import { isKeyed, refuse, rule, validate } from '../options/validate';
import { currentScope } from '../scope/Scope';
import type { AgentHarness } from './findAgentHarness';
import type { AgentRequest, Runner } from './Runner';
import { withSessionFallback } from './sessions';
import type { CallLimits } from './timeToStop';

export interface ShellRunnerOptions extends CallLimits {
  /** Takes the place of `process.env`, both for the script and for finding it. */
  env?: NodeJS.ProcessEnv;
}

/**
 * Runs each call through an agent harness: a script that is given the request in `KO_*` variables. The names
 * `gemini`, `opencode` and `acp:COMMAND` stand for programs that speak the Agent Client Protocol.
 *
 * @example
 * Workflow.create(input, { runner: shellRunner('claude', { timeoutMs: 30 * 60_000 }) });
 */
export function shellRunner(name: string, options: ShellRunnerOptions = {}): Runner {
  if (typeof name !== 'string')
    refuse('name', name, "the name of an agent harness, as in shellRunner('claude')");
  validateTimeLimits(options);
  validate(options, { env: rule('an object of variables, such as process.env', isKeyed) });
  // The code that finds and starts programs is loaded on first use, since a test or a replay starts none.
  const findScript = ({ cwd }: { cwd: string }): AgentHarness => {
    const { findAgentHarness } = require('./findAgentHarness') as typeof import('./findAgentHarness');
    return findAgentHarness(name, cwd, options.env);
  };
  const runner: Runner = (request) =>
    defer(() => {
      // A run looks the script up once, in its own directory.
      const found = currentScope()?.run.get(findScript) ?? findScript(request);
      return withSessionFallback(request, (attempt) => callAgentHarness(found, attempt, options));
    });
  return name === 'claude' ? Object.assign(runner, { narratorModel: 'haiku' }) : runner;
}

function callAgentHarness(
  found: AgentHarness,
  request: AgentRequest,
  options: ShellRunnerOptions,
): Observable<RunnerEvent> {
  return 'acp' in found
    ? (require('./acp/callAcp') as typeof import('./acp/callAcp')).callAcp(found.acp, request, options)
    : (require('./callScript') as typeof import('./callScript')).callScript(found, request, options);
}
