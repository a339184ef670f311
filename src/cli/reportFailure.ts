import { codeOf, toError } from '../events/HarnessError';
import { printable } from '../sinks/printable';
import { exitCodeOf } from './exitCodeOf';

/** Prints the cause, and sets the exit code. */
export function reportFailure(error: unknown): void {
  const { message, stack } = toError(error);
  // An error with no code is a fault of ours, and its stack is what a report of it needs.
  process.stderr.write(`${printable(codeOf(error) ? `harness: ${message}` : (stack ?? message))}\n`);
  process.exitCode = exitCodeOf(error);
}
