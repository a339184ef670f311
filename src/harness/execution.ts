import {
  catchError,
  concat,
  concatMap,
  concatWith,
  defer,
  EMPTY,
  from,
  ignoreElements,
  type Observable,
  Subscription,
  throwError,
} from 'rxjs';
import { cancelOn } from '../events/cancelOn';
import { fromBody, type Work } from '../events/fromBody';
import { codeOf } from '../events/HarnessError';
import type { Draft } from '../events/HarnessEvent';
import type { Run } from '../events/Scope';
import { type Outcome, within } from '../events/within';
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
  const work$ = within<Result>(run.root, {
    start(root) {
      run.pending = false;
      let failure: unknown;
      try {
        prepareRun(run, options);
      } catch (error) {
        failure = error;
      }
      root.publish({ type: 'harness', topic: 'harness:start', name });
      if (failure) root.cancel?.(failure as Error);
      listeners.add(aborted$.subscribe((reason) => root.cancel?.(reason)));
      if (options.signal) listeners.add(cancelOn(options.signal, root));
    },
    // What a killed run left at work must be gone before this one touches a file.
    work: (root) => released(run).pipe(concatWith(fromBody(() => body(), root))),
    end(root, outcome) {
      listeners.unsubscribe();
      root.publish(closingEvent(name, outcome));
    },
  });

  const settled$ = defer(() => concat(run.bus.events$.pipe(ignoreElements()), ...sinks, released(run)));
  return work$.pipe(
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

// Teardown can start more teardown. With none, no promise is touched.
function released(run: Run): Observable<never> {
  return defer(() =>
    run.held.size === 0 ? EMPTY : from(Promise.all(run.held.keys())).pipe(concatMap(() => released(run))),
  );
}
