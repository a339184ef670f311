import { stripVTControlCharacters } from 'node:util';
import { type ErrorCode, HarnessError } from '../events/HarnessError';
import type { AgentSession, SessionEnd } from '../events/RunnerEvent';
import type { ProcessExit, TimeLimits } from '../process/runProcess';
import { status } from '../scope/publish';
import type { AgentOutput } from './decoders/AgentOutput';
import { explainDenials } from './explainDenials';
import { toFailure, type Failure, failureKind, findCause, toTimeoutFailure } from './failures';
import type { AgentRequest } from './Runner';
import { ownUsage, SessionLost } from './sessions';

/**
 * Returns the `session_end` of a call whose processes have exited, or throws its error.
 *
 * @param continued The session that the program was told to continue, if any.
 */
export function concludeCall(
  request: AgentRequest,
  limits: TimeLimits,
  exit: ProcessExit,
  output: AgentOutput,
  continued?: AgentSession,
): SessionEnd {
  const { session, unfinished = [], denied = [] } = output.decoder ?? {};
  const usage = ownUsage(output.decoder, continued);
  const cause: unknown = request.signal?.reason;
  if (exit.stopped === 'aborted') {
    if (cause instanceof HarnessError) throw cause;
    throw new HarnessError('ABORTED', 'The call was aborted.', { cause, usage });
  }
  const outcome = findOutcome(limits, exit, output);
  if (outcome.kind === 'failure') {
    const { code, message, until } = outcome;
    if (continued && !session && code === 'AGENT_FAILED') throw new SessionLost(code, message);
    throw new HarnessError(code, message, { until, usage });
  }
  if (unfinished.length > 0) {
    const commands = unfinished.join(', ').slice(0, 200);
    const message = `The ${request.agent}'s reply stands, but what it ran in the background was stopped unfinished: ${commands}`;
    status(message, { importance: 'critical' });
  }
  return {
    ...outcome,
    ...(usage && { usage }),
    ...(outcome.deniedTools && { denials: explainDenials([...denied.values()], request) }),
    ...(request.conversation && session && { session }),
  };
}

function findOutcome(limits: TimeLimits, exit: ProcessExit, output: AgentOutput): SessionEnd | Failure {
  const { program, outcome, decoder } = output;
  const stderr = plainTail(output.stderr.text);
  const fail = (code: ErrorCode, message: string): Failure => ({ kind: 'failure', code, message });
  const stderrNote = stderr && ` Its stderr ended with: ${stderr}`;

  if (exit.stopped === 'interrupted') return toFailure('AGENT_INTERRUPTED', program, '');
  // The agent hung after its outcome was known, so its exit status does not matter.
  if (exit.stopped && output.progress !== 'working' && outcome) return outcome;
  // A timeout while the agent waited for its service is not the task's fault.
  if (outcome?.kind === 'failure' && failureKind(outcome.code) !== 'task') return outcome;
  if (exit.stopped === 'timeout' || exit.stopped === 'idle')
    return toTimeoutFailure(exit.stopped, program, limits, stderrNote);

  if (outcome?.kind === 'failure') return outcome;
  if (exit.code === 0 || decoder?.ignoresExitCode)
    return outcome ?? toFailure('AGENT_NO_RESULT', program, stderr);

  // A program that prints plain text often prints its errors there too.
  const errorText = stderr || (decoder ? '' : plainTail(outcome?.output ?? ''));
  if (exit.code === 127) {
    const problem = `cannot find its program. ${errorText || 'Install it, or put it on your PATH.'}`;
    return fail('AGENT_NOT_INSTALLED', `${program.name} ${problem}`);
  }
  if (exit.signal === 'SIGINT' || exit.signal === 'SIGTERM' || exit.code === 130 || exit.code === 143) {
    return toFailure('AGENT_INTERRUPTED', program, stderr);
  }
  // Only the last lines: further up, an agent may merely have been working on such things.
  const code = findCause(errorText.split('\n').slice(-3).join('\n'));
  if (code !== 'AGENT_FAILED') return toFailure(code, program, errorText);
  const how = exit.signal ? `was killed by ${exit.signal}` : `exited with code ${exit.code}`;
  return fail(code, `${program.name} ${how}${errorText ? `: ${errorText}` : ', and gave no reason.'}`);
}

function plainTail(text: string): string {
  return stripVTControlCharacters(text.slice(-2000)).trim();
}
