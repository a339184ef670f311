import { stripVTControlCharacters } from 'node:util';
import { type ErrorCode, HarnessError } from '../events/HarnessError';
import type { SessionEnd } from '../events/RunnerEvent';
import type { ProcessExit, TimeLimits } from '../process/runProcess';
import { status } from '../scope/publish';
import type { AgentOutput } from './decoders/AgentOutput';
import { denialsOf } from './denialsOf';
import { causeOf, type Failure, failure, kindOf, type Program } from './failures';
import type { AgentRequest } from './Runner';

/** All that is known of a call once its processes are gone. */
export interface Evidence extends TimeLimits {
  request: AgentRequest;
  program: Program;
  exit: ProcessExit;
  output: AgentOutput;
  stderr: string;
}

/** Weighs what the agent said against how it ended. Gives the `session_end`, or throws why there is none. */
export function verdict(evidence: Evidence): SessionEnd {
  const { exit, output, request } = evidence;
  const cause: unknown = request.signal?.reason;
  if (exit.stopped === 'aborted') {
    if (cause instanceof HarnessError) throw cause;
    throw new HarnessError('ABORTED', 'The call was aborted.', { cause, usage: output.usage });
  }
  const outcome = outcomeOf(evidence);
  if (outcome.kind === 'failure') {
    const { code, message, until } = outcome;
    throw new HarnessError(code, message, { until, usage: output.usage });
  }
  if (output.unfinished.length > 0) {
    const commands = output.unfinished.join(', ').slice(0, 200);
    const message = `The ${request.agent}'s reply stands, but what it ran in the background was stopped unfinished: ${commands}`;
    status(message, { importance: 'critical' });
  }
  return outcome.deniedTools ? { ...outcome, denials: denialsOf(output.refusals, request) } : outcome;
}

function outcomeOf(evidence: Evidence): SessionEnd | Failure {
  const { program, exit, output, timeoutMs = 0, idleTimeoutMs = 0 } = evidence;
  const { outcome } = output;
  const stderr = endOf(evidence.stderr);
  const fail = (code: ErrorCode, message: string): Failure => ({ kind: 'failure', code, message });
  const lastWords = stderr && ` Its stderr ended with: ${stderr}`;

  if (exit.stopped === 'interrupted') return failure('AGENT_INTERRUPTED', program, '');
  // It had its say and then hung: how it took being stopped does not matter.
  if (exit.stopped && output.progress !== 'working' && outcome) return outcome;
  // The time ran out while it waited for its service, which is no fault of the task.
  if (outcome?.kind === 'failure' && kindOf(outcome.code) !== 'task') return outcome;
  if (exit.stopped === 'timeout') {
    const problem = `was stopped after ${timeoutMs / 1000} s. Raise the timeout, or split the task.`;
    return fail('AGENT_TIMEOUT', `${program.name} ${problem}${lastWords}`);
  }
  if (exit.stopped === 'idle') {
    const problem = `was stopped after ${idleTimeoutMs / 1000} s of silence. If it was at work, raise the idle timeout.`;
    return fail('AGENT_IDLE', `${program.name} ${problem}${lastWords}`);
  }

  if (outcome?.kind === 'failure') return outcome;
  if (exit.code === 0 || output.excusesExit) return outcome ?? failure('AGENT_NO_RESULT', program, stderr);

  // A program that prints plain text often prints its errors there too.
  const said = stderr || (output.isPlain ? endOf(outcome?.output ?? '') : '');
  if (exit.code === 127) {
    const problem = `cannot find its program. ${said || 'Install it, or put it on your PATH.'}`;
    return fail('AGENT_NOT_INSTALLED', `${program.name} ${problem}`);
  }
  if (exit.signal === 'SIGINT' || exit.signal === 'SIGTERM' || exit.code === 130 || exit.code === 143) {
    return failure('AGENT_INTERRUPTED', program, stderr);
  }
  // Only the last lines: further up, an agent may merely have been working on such things.
  const code = causeOf(said.split('\n').slice(-3).join('\n'));
  if (code !== 'AGENT_FAILED') return failure(code, program, said);
  const how = exit.signal ? `was killed by ${exit.signal}` : `exited with code ${exit.code}`;
  return fail(code, `${program.name} ${how}${said ? `: ${said}` : ', and gave no reason.'}`);
}

function endOf(text: string): string {
  return stripVTControlCharacters(text.slice(-2000)).trim();
}
