import { Observable, type Observer, type Subscription, type UnaryFunction } from 'rxjs';
import { guarded, report } from '../events/guarded';

type Handler<T> = ((value: T) => void) | null;

/**
 * An Observable whose handlers are logged when they fail, as are those of all that is piped from it.
 * RxJS would rethrow on a timer, and so end the process in the middle of an agent's work.
 */
export class GuardedObservable<T> extends Observable<T> {
  constructor(source: Observable<T>) {
    super((subscriber) => source.subscribe(subscriber));
  }

  override pipe(...operators: UnaryFunction<never, unknown>[]): never {
    const piped = super.pipe(...(operators as []));
    // What is more than an Observable, such as a connectable one, keeps its methods.
    return (piped?.constructor === Observable ? new GuardedObservable(piped) : piped) as never;
  }

  override subscribe(
    first?: Partial<Observer<T>> | Handler<T>,
    error?: Handler<unknown>,
    complete?: Handler<void>,
  ): Subscription {
    // An operator, perhaps of another copy of RxJS: it hands its errors on, down to the handlers.
    if (first && 'add' in first && 'unsubscribe' in first) return super.subscribe(first);
    const observer = first && typeof first === 'object' ? first : { next: first, error, complete };
    return super.subscribe({
      next: guarded((value) => observer.next?.(value)),
      error: guarded((cause) => (observer.error ? observer.error(cause) : report('A subscriber', cause))),
      complete: guarded<void>(() => observer.complete?.()),
    });
  }
}
