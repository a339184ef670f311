import { inspect, types } from 'node:util';
import { BY_COMMAND } from './errorCodes';
import type { Usage } from './RunnerEvent';

export { codeOf, isCancelByCommand } from './errorCodes';

/** Why something failed. docs/errors.md gives the remedy for each. */
export type ErrorCode =
  // The run
  | 'ABORTED'
  | 'CANCELLED'
  | 'INVALID_USAGE'
  | 'UNRESOLVED_DEPENDENCY'
  | 'PEER_MISSING'
  | 'SANDBOX_FAILED'
  | 'WORKFLOW_FAILED'
  | 'TASK_FAILED'
  // Commands and questions
  | 'AWAITING_INPUT'
  | 'QUESTION_TIMEOUT'
  | 'STEERED'
  // Requests
  | 'INTENT_UNCLEAR'
  | 'NOT_APPROVED'
  | 'NOT_VERIFIED'
  | 'DOCUMENT_WRITE_FAILED'
  // Agents
  | 'AGENT_UNKNOWN'
  | 'AGENT_HARNESS_INVALID'
  | 'AGENT_NOT_INSTALLED'
  | 'AGENT_LOGIN'
  | 'AGENT_NO_CREDIT'
  | 'AGENT_ACCOUNT_DISABLED'
  | 'AGENT_MODEL_UNKNOWN'
  | 'AGENT_SETTINGS_INVALID'
  | 'AGENT_RATE_LIMITED'
  | 'AGENT_OVERLOADED'
  | 'AGENT_UNREACHABLE'
  | 'AGENT_UNAVAILABLE'
  | 'AGENT_FAILED'
  | 'AGENT_NO_RESULT'
  | 'AGENT_INTERRUPTED'
  | 'AGENT_TIMEOUT'
  | 'AGENT_IDLE'
  | 'AGENT_LINE_TOO_LONG'
  | 'AGENT_BAD_REPLY'
  | 'BUDGET_REACHED'
  // The queue
  | 'QUEUE_UNREACHABLE'
  | 'QUEUE_NO_WORKER'
  | 'QUEUE_JOB_LOST'
  | 'QUEUE_JOB_REFUSED'
  // Tests
  | 'MARBLE_MISMATCH'
  | 'UNSCRIPTED_CALL'
  | 'RUN_STUCK'
  | 'SEED_FAILED'
  // Task files
  | 'TASK_FILE_UNREADABLE'
  | 'TASK_FILE_TOO_LARGE'
  | 'TASK_FILE_EMPTY'
  | 'TASK_FILE_UNSUPPORTED'
  | 'TICK_FAILED'
  // Recordings and files
  | 'RECORDING_MISSING'
  | 'RECORDING_DAMAGED'
  | 'RECORDING_VERSION'
  | 'RECORDING_WRITE_FAILED'
  | 'REPLAY_MISMATCH'
  | 'REPLAY_CALL_MISSING'
  | 'SETUP_FAILED'
  | 'COMMIT_FAILED'
  | 'RUN_IN_PROGRESS'
  | 'PATCH_FAILED'
  | 'SNAPSHOT_MISMATCH'
  | 'WORK_LOST'
  | 'CHANGES_TOO_LARGE'
  | 'GIT_FAILED';

export interface HarnessErrorOptions {
  cause?: unknown;
  /** When a usage limit ends, if the agent said so. */
  until?: Date;
  /** What a failed call used before it failed. */
  usage?: Usage;
}

/** A failure with a stable `code`, and a message that gives the cause and the remedy. */
export class HarnessError extends Error {
  override readonly name = 'HarnessError';
  declare readonly until?: Date;
  declare readonly usage?: Usage;

  constructor(
    readonly code: ErrorCode,
    message: string,
    { cause, ...details }: HarnessErrorOptions = {},
  ) {
    super(message, cause === undefined ? undefined : { cause });
    Object.assign(this, details);
  }
}

/** A failure that would happen again on resume, so none is suggested. */
export class UnresumableError extends HarnessError {}

/** What a task rejects with when a `cancel` command names it. */
export class TaskCancelledError extends HarnessError {
  constructor(readonly taskId: string) {
    super('CANCELLED', `The task ${taskId}${BY_COMMAND}`);
  }
}

/** Anything can be thrown. Events always carry an `Error`: the original, where it is one. */
export function toError(thrown: unknown): Error {
  // Under jest, Node's own errors come from another realm and fail `instanceof`.
  if (thrown instanceof Error || types.isNativeError(thrown)) return thrown;
  return new Error(typeof thrown === 'string' ? thrown : inspect(thrown), { cause: thrown });
}

/** The error for an abort. If the caller's reason is an error, it is that one. */
export function abortError(reason: unknown): Error {
  const error = toError(reason);
  if (error === reason && error.name !== 'AbortError') return error;
  const why = typeof reason === 'string' ? `: ${reason}` : '.';
  return new HarnessError('ABORTED', `The work was aborted${why}`, { cause: reason });
}
