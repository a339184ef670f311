import { isObservable, Observable } from 'rxjs';
import { isPromiseLike } from './guarded';
import { HarnessError } from './HarnessError';
import type { Step } from './HarnessEvent';
import { currentScope, type Scope } from './Scope';

/** How long a cancelled body gets for its `finally` blocks. */
const GRACE_MS = 5000;

/** What the body of a run, phase or task may return. Of an Observable, the last value counts. */
export type Work<T> = Observable<T> | AsyncGenerator<Step, T> | PromiseLike<T | Observable<T>> | T;

/** Turns whatever a body returns into an Observable. It touches a promise only when given one. */
export function fromBody<T>(body: (scope: Scope) => Work<T>, given?: Scope): Observable<T> {
  return new Observable<T>((subscriber) => {
    const scope = given ?? (currentScope() as Scope);
    const deliver = (result: unknown): void => {
      if (subscriber.closed) return;
      if (isObservable(result)) return void (result as Observable<T>).subscribe(subscriber);
      subscriber.next(result as T);
      subscriber.complete();
    };

    const returned = body(scope);
    const result = isAsyncGenerator(returned) ? drive(returned, scope) : returned;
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
      if (running) scope.hold(withGrace(settled));
    };
  });
}

export function publishStep(scope: Scope, given: Step | undefined): void {
  if (typeof given?.step !== 'string') {
    throw new HarnessError(
      'INVALID_USAGE',
      "A step needs a name. Give it as { step: 'name', input, output }.",
    );
  }
  const { step, input, output } = given;
  scope.nearestOpen.publish({ type: 'step', topic: 'step', step, input, output });
}

// A generator runs in the scope of whoever calls next(), so it is driven from inside its own.
async function drive(steps: AsyncGenerator<Step, unknown>, scope: Scope): Promise<unknown> {
  try {
    do {
      const { done, value } = await steps.next();
      if (done) return value;
      publishStep(scope, value);
    } while (!scope.closed);
    return undefined;
  } finally {
    await steps.return(undefined);
  }
}

function withGrace(settled: Promise<void>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, GRACE_MS);
    void settled.then(() => resolve(clearTimeout(timer)));
  });
}

function isAsyncGenerator(value: unknown): value is AsyncGenerator<Step, unknown> {
  const generator = value as Partial<AsyncGenerator> | null | undefined;
  return typeof generator?.[Symbol.asyncIterator] === 'function' && typeof generator.throw === 'function';
}
