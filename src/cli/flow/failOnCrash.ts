import { toError } from '../../events/HarnessError';
import { say } from '../say';

/**
 * A workflow file's code can end the process behind the run's back. So an error that nothing catches aborts the run,
 * which then ends as usual, and an early exit is never a success. Returns a function that stops listening.
 */
export function failOnCrash(abort: (error: Error) => void): () => void {
  const onError = (error: unknown): void => abort(toError(error));
  const onExit = (): void => {
    say(
      'harness: The process ended in mid-run. The workflow calls process.exit, or awaits what can never happen.',
    );
    process.exitCode = 1;
  };
  process.once('uncaughtException', onError).on('exit', onExit);
  return () => void process.off('uncaughtException', onError).off('exit', onExit);
}
