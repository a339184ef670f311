// The bridge between scopes, which run Observables, and the plain or async functions that users write.
import { isObservable, noop, type Observable } from 'rxjs';
import { isPromiseLike } from '../events/guarded';
import type { Step } from '../events/HarnessEvent';
import { publishStepEvent } from './publish';
import { currentScope, type Scope } from './Scope';
import { UnboundObservable } from './UnboundObservable';

/** How long a cancelled body gets for its `finally` blocks. */
const GRACE_MS = 5000;

/** What the body of a run, phase or task may return. Of an Observable, the last value counts. */
export type Work<T> = Observable<T> | AsyncGenerator<Step, T> | PromiseLike<T | Observable<T>> | T;

/** Turns whatever a body returns into an Observable. It touches a promise only when given one. */
export function fromBody<T>(body: (scope: Scope) => Work<T>, given?: Scope): Observable<T> {
  return new UnboundObservable<T>((subscriber) => {
    const scope = given ?? (currentScope() as Scope);
    const deliver = (result: unknown): void => {
      if (subscriber.closed) return;
      if (isObservable(result)) return void (result as Observable<T>).subscribe(subscriber);
      subscriber.next(result as T);
      subscriber.complete();
    };

    const returned = body(scope);
    const result = isAsyncGenerator(returned) ? runGenerator(returned, scope) : returned;
    if (!isPromiseLike(result)) return deliver(result);

    let running = true;
    const settled = Promise.resolve(result).then(
      (value) => {
        running = false;
        deliver(value);
      },
      (error: unknown) => {
        running = false;
        subscriber.error(error);
      },
    );
    return () => {
      if (running) scope.hold(waitAtMostGrace(settled));
    };
  });
}

// A generator runs in the scope of whoever calls next(), so it is driven from inside its own.
async function runGenerator(steps: AsyncGenerator<Step, unknown>, scope: Scope): Promise<unknown> {
  try {
    do {
      const { done, value } = await steps.next();
      if (done) return value;
      publishStepEvent(scope, value);
    } while (!scope.closed);
    return undefined;
  } finally {
    await steps.return(undefined);
  }
}

function waitAtMostGrace(settled: Promise<void>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, GRACE_MS);
    void settled.then(() => resolve(clearTimeout(timer)));
  });
}

function isAsyncGenerator(value: unknown): value is AsyncGenerator<Step, unknown> {
  const generator = value as Partial<AsyncGenerator> | null | undefined;
  return typeof generator?.[Symbol.asyncIterator] === 'function' && typeof generator.throw === 'function';
}

/** Subscribes to work in a scope, and gives its last value as a promise. */
export function awaited<T>(work$: Observable<T>): Promise<T> {
  const result = new Promise<T>((resolve, reject) => {
    let last: T;
    work$.subscribe({
      next: (value) => (last = value),
      complete: () => resolve(last),
      error(error: Error) {
        // The bus has reported the failure, so work that nobody awaits any more must not end the process.
        void Promise.resolve().then(() => result.catch(noop));
        reject(error);
      },
    });
  });
  return result;
}

/** The base of a body's context. Its `signal` is made only on demand, and still survives `{ ...context }`. */
export class ContextWithSignal {
  // One getter that all share: a getter in an object literal takes longer to make than the rest of a task.
  private static readonly signal: PropertyDescriptor = {
    enumerable: true,
    get(this: ContextWithSignal) {
      return this.#scope.signal;
    },
  };
  declare readonly signal: AbortSignal;
  readonly #scope: Scope;

  constructor(scope: Scope) {
    this.#scope = scope;
    Object.defineProperty(this, 'signal', ContextWithSignal.signal);
  }
}
