import type { Writable } from 'node:stream';
import { catchError, defer, EMPTY, mergeMap, noop, Observable, type OperatorFunction, tap } from 'rxjs';
import { codeOf } from '../events/HarnessError';

/** Writes text to a stream, and completes once all is flushed. A closed pipe (`| head`) is not an error. */
export function writeTo(stream: Writable): OperatorFunction<string, never> {
  const write = (text: string): Observable<never> =>
    new Observable((subscriber) => {
      stream.write(text, (error) => (error ? subscriber.error(error) : subscriber.complete()));
    });
  return (text$) =>
    defer(() => {
      // A failed write also emits 'error' a moment later, which would end the process if nothing listened.
      stream.once('error', noop);
      return text$.pipe(
        mergeMap(write),
        tap({ complete: () => stream.off('error', noop), unsubscribe: () => stream.off('error', noop) }),
        catchError((error: unknown) => {
          if (codeOf(error) === 'EPIPE') return EMPTY;
          throw error;
        }),
      );
    });
}
