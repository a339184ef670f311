import {
  catchError,
  defer,
  EMPTY,
  ignoreElements,
  mergeMap,
  type Observable,
  type Observer,
  shareReplay,
  Subscription,
  materialize,
} from 'rxjs';
import { guarded, report } from '../events/guarded';
import type { HarnessEvent } from '../events/HarnessEvent';
import type { Sink } from '../events/Sink';

/** Starts a sink. The result completes when the sink has finished, or has failed and been reported. */
export function drain(
  events$: Observable<HarnessEvent>,
  sink: Sink | Partial<Observer<HarnessEvent>>,
): Observable<never> {
  const drained$ = defer(() => {
    const output: unknown = (typeof sink === 'function' ? sink : sinkOf(sink))(events$);
    // A sink that subscribes for itself leaves nothing to wait for.
    return output === undefined || output instanceof Subscription ? EMPTY : (output as ReturnType<Sink>);
  }).pipe(
    ignoreElements(),
    catchError((error) => (report('A sink', error), EMPTY)),
    shareReplay(),
  );
  drained$.subscribe();
  return drained$;
}

function sinkOf(observer: Partial<Observer<HarnessEvent>>): Sink {
  const notify = guarded(
    (event?: HarnessEvent) => (event ? observer.next?.(event) : observer.complete?.()),
    'A sink',
  );
  return (events$) =>
    events$.pipe(
      materialize(),
      mergeMap((next) => notify(next.kind === 'N' ? next.value : undefined) ?? EMPTY),
    );
}
