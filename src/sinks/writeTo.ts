import type { Writable } from 'node:stream';
import { catchError, defer, EMPTY, noop, Observable, type OperatorFunction, tap } from 'rxjs';
import { codeOf } from '../events/HarnessError';

/** Writes text to a stream, and completes once all is flushed. A closed pipe (`| head`) is not an error. */
export function writeTo(stream: Writable): OperatorFunction<string, never> {
  // Writes are counted, since `mergeMap` searches all its open subscriptions each time that one ends.
  const writeAll = (text$: Observable<string>): Observable<never> =>
    new Observable((subscriber) => {
      // The source counts as one.
      let unfinished = 1;
      const finishOne = (error?: unknown): void => {
        if (error) subscriber.error(error);
        else if (--unfinished === 0) subscriber.complete();
      };
      const write = (text: string): void => {
        unfinished++;
        stream.write(text, finishOne);
      };
      return text$
        .pipe(tap(write))
        .subscribe({ error: (error) => subscriber.error(error), complete: finishOne });
    });
  return (text$) =>
    defer(() => {
      // A failed write also emits 'error' a moment later, which would end the process if nothing listened.
      stream.once('error', noop);
      return text$.pipe(
        writeAll,
        tap({ complete: () => stream.off('error', noop), unsubscribe: () => stream.off('error', noop) }),
        catchError((error: unknown) => {
          if (codeOf(error) === 'EPIPE') return EMPTY;
          throw error;
        }),
      );
    });
}
