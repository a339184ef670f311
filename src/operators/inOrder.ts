import { concatMap, defer, EMPTY, type OperatorFunction } from 'rxjs';

/** Calls `handle` with each value, but not before the promise of the last call has settled. */
export function inOrder<T>(
  handle: (value: T) => PromiseLike<unknown> | undefined,
): OperatorFunction<T, unknown> {
  return (values$) =>
    defer(() => {
      let isAsync = false;
      return values$.pipe(
        concatMap((value) => {
          const done = handle(value);
          // Synchronous calls that queue behind a promise would overflow the stack of concatMap.
          isAsync ||= done !== undefined;
          return isAsync ? Promise.resolve(done) : EMPTY;
        }),
      );
    });
}
