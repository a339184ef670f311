import {
  catchError,
  concat,
  concatWith,
  defer,
  ignoreElements,
  Observable,
  Subscription,
  throwError,
} from 'rxjs';
import { codeOf } from '../events/HarnessError';
import type { Draft } from '../events/HarnessEvent';
import { fromBody, type Work } from '../scope/body';
import type { Run } from '../scope/Run';
import type { Lifecycle, Outcome } from '../scope/Scope';
import { cancelOn } from '../scope/scoped';
import type { RunOptions } from './HarnessOptions';
import { prepareRun } from './prepareRun';

/** A whole run: its opening event, its body, its closing event, and the wait until nothing is left. */
export function execution<Result>(
  run: Run,
  options: RunOptions,
  aborted$: Observable<Error>,
  sinks: readonly Observable<never>[],
  body: () => Work<Result>,
): Observable<Result> {
  const { name } = options;
  const listeners = new Subscription();
  const lifecycle: Lifecycle<Result> = {
    start(root) {
      let failure: unknown;
      try {
        prepareRun(run, options);
      } catch (error) {
        failure = error;
      }
      root.publish({ type: 'harness', topic: 'harness:start', name });
      if (failure) root.cancel(failure as Error);
      listeners.add(aborted$.subscribe((reason) => root.cancel(reason)));
      if (options.signal) listeners.add(cancelOn(options.signal, root));
    },
    // What a killed run left running must be gone before this one touches a file.
    work: (root) => run.released$().pipe(concatWith(fromBody(() => body(), root))),
    end(root, outcome) {
      listeners.unsubscribe();
      root.publish(closingEvent(name, outcome));
    },
  };

  const settled$ = defer(() => concat(run.bus.events$.pipe(ignoreElements()), ...sinks, run.released$()));
  return new Observable<Result>((subscriber) => run.root.start(lifecycle, subscriber)).pipe(
    catchError((error: unknown) =>
      concat(
        settled$,
        throwError(() => error),
      ),
    ),
    concatWith(settled$),
  );
}

function closingEvent(name: string, outcome: Outcome<unknown>): Draft {
  if (outcome.status === 'complete')
    return { type: 'harness', topic: 'harness:complete', name, result: outcome.data };
  const { error } = outcome;
  const code = codeOf(error) ?? (outcome.cancelled ? 'ABORTED' : 'WORKFLOW_FAILED');
  return { type: 'error', topic: 'harness:error', message: error.message, code, cause: error };
}
