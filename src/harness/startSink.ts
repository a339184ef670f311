import {
  catchError,
  defer,
  EMPTY,
  endWith,
  ignoreElements,
  type Observable,
  type Observer,
  shareReplay,
  Subscription,
} from 'rxjs';
import { guarded, report } from '../events/guarded';
import { HarnessError } from '../events/HarnessError';
import type { HarnessEvent } from '../events/HarnessEvent';
import { inOrder } from '../operators/inOrder';
import type { Sink } from '../sinks/Sink';

/** Starts a sink. The result completes when the sink has finished, or has failed and been reported. */
export function startSink(
  events$: Observable<HarnessEvent>,
  sink: Sink | Partial<Observer<HarnessEvent>>,
): Observable<never> {
  if (typeof sink !== 'function' && !isObserver(sink)) {
    throw new HarnessError(
      'INVALID_USAGE',
      'pipeTo() takes a function of the event stream, or an Observer. For a file or a Node stream, pass jsonlSink(it).',
    );
  }
  const finished$ = defer(() => {
    const output: unknown = (typeof sink === 'function' ? sink : observerToSink(sink))(events$);
    if (typeof output === 'function') {
      throw new HarnessError(
        'INVALID_USAGE',
        'It gave another function. Call it first, as in pipeTo(consoleSink()).',
      );
    }
    // A sink that subscribes for itself leaves nothing to wait for.
    return output === undefined || output instanceof Subscription ? EMPTY : (output as ReturnType<Sink>);
  }).pipe(
    ignoreElements(),
    catchError((error) => (report('A sink', error), EMPTY)),
    shareReplay(),
  );
  finished$.subscribe();
  return finished$;
}

function isObserver(sink: unknown): boolean {
  const { next, complete } = Object(sink) as Partial<Observer<HarnessEvent>>;
  return typeof next === 'function' || typeof complete === 'function';
}

/** Calls one method at a time, so that `complete` never closes what an async `next` still writes to. */
function observerToSink(observer: Partial<Observer<HarnessEvent>>): Sink {
  const notify = guarded(
    (event?: HarnessEvent) => (event ? observer.next?.(event) : observer.complete?.()),
    'A sink',
  );
  return (events$) => events$.pipe(endWith(undefined), inOrder(notify));
}
