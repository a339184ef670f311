import { defer } from 'rxjs';
import { validateTimeLimits } from '../../options/rules';
import { isKeyed, rule, validate } from '../../options/validate';
import { currentScope } from '../../scope/Scope';
import type { Runner } from '../Runner';
import { withSessionFallback } from '../sessions';
import type { CallLimits } from '../timeToStop';
import { callAcp } from './callAcp';
import { findAcpProgram } from './findAcpProgram';
import { parseCommand } from './parseCommand';

export interface AcpRunnerOptions extends CallLimits {
  /** Takes the place of `process.env`, both for the program and for finding it. */
  env?: NodeJS.ProcessEnv;
}

/**
 * Runs each call through a program that speaks the Agent Client Protocol. You install `@agentclientprotocol/sdk`
 * yourself. `command` is a line, which may have quotes but goes through no shell, or a list of words.
 *
 * @example
 * Workflow.create(input, { runner: acpRunner('goose acp', { timeoutMs: 30 * 60_000 }) });
 */
export function acpRunner(command: string | readonly string[], options: AcpRunnerOptions = {}): Runner {
  const words = parseCommand(command);
  validateTimeLimits(options);
  validate(options, { env: rule('an object of variables, such as process.env', isKeyed) });
  return (request) =>
    defer(() => {
      const program = findAcpProgram(words, currentScope()?.run.cwd ?? request.cwd, options.env);
      return withSessionFallback(request, (attempt) => callAcp(program, attempt, options));
    });
}
