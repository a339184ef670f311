import { codeOf, type ErrorCode, isCancelByCommand, toError } from '../events/HarnessError';
import { listWaiting } from '../sinks/overview/outcome';
import { say } from './say';

/** Prints the cause, and sets the exit code. */
export function reportFailure(error: unknown): void {
  const { message, stack } = toError(error);
  // An error with no code is a bug, here or in a workflow file, and its stack shows where.
  if (codeOf(error) !== 'AWAITING_INPUT') say(codeOf(error) ? `harness: ${message}` : (stack ?? message));
  process.exitCode = toExitCode(error);
}

/** For a run in which nothing failed. Prints how to go on if tasks wait for a person, and sets the exit code. */
export function reportWaiting(result: unknown, journalId?: string): void {
  const waiting = listWaiting(result);
  if (waiting.length === 0) return;
  say(`Waiting for a person: ${waiting.join(', ')}.`);
  if (journalId) say(`Tick each task that you have done, then: harness resume ${journalId}`);
  process.exitCode = 4;
}

const EXIT_CODES: Partial<Record<ErrorCode, number>> = {
  INVALID_USAGE: 2,
  PEER_MISSING: 2,
  SANDBOX_FAILED: 2,
  AGENT_UNKNOWN: 2,
  AGENT_HARNESS_INVALID: 2,
  TASK_FILE_UNREADABLE: 2,
  TASK_FILE_TOO_LARGE: 2,
  TASK_FILE_EMPTY: 2,
  TASK_FILE_UNSUPPORTED: 2,
  RECORDING_MISSING: 2,
  RECORDING_DAMAGED: 2,
  RECORDING_VERSION: 2,
  REPLAY_MISMATCH: 2,
  REPLAY_CALL_MISSING: 2,
  RUN_IN_PROGRESS: 2,
  INTENT_UNCLEAR: 2,
  NOT_APPROVED: 2,
  BUDGET_REACHED: 3,
  AWAITING_INPUT: 4,
  ABORTED: 130,
};

/** 1: the work failed. 2: bad usage or input. 3: a limit was reached. 4: it waits for a person. 130: interrupted. */
export function toExitCode(error: unknown): number {
  if (isCancelByCommand(error)) return 130;
  return EXIT_CODES[codeOf(error) as ErrorCode] ?? 1;
}
