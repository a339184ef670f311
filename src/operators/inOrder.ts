import { Observable, type OperatorFunction } from 'rxjs';

/**
 * Calls `handle`, which must not fail, with each value, but not before the promise of the last call has settled.
 * `concatMap` would take quadratic time over a long backlog, since it shifts its queue for each value.
 */
export function inOrder<T>(
  handle: (value: T) => PromiseLike<unknown> | undefined,
): OperatorFunction<T, never> {
  return (values$) =>
    new Observable((subscriber) => {
      let arrived: T[] = [];
      /** The next value is the last. */
      let due: T[] = [];
      let [isBusy, hasEnded] = [false, false];

      function workOff(): void {
        isBusy = true;
        while (due.length + arrived.length > 0 && !subscriber.closed) {
          if (due.length === 0) [due, arrived] = [arrived.reverse(), due];
          const done = handle(due.pop() as T);
          if (done) return void Promise.resolve(done).then(workOff);
        }
        isBusy = false;
        if (hasEnded) subscriber.complete();
      }

      return values$.subscribe({
        next(value) {
          arrived.push(value);
          if (!isBusy) workOff();
        },
        error: (error: unknown) => subscriber.error(error),
        complete() {
          hasEnded = true;
          if (!isBusy) workOff();
        },
      });
    });
}
