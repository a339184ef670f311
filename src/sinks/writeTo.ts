import type { Writable } from 'node:stream';
import {
  catchError,
  defer,
  EMPTY,
  mergeMap,
  noop,
  Observable,
  type OperatorFunction,
  tap,
  throwError,
} from 'rxjs';
import { codeOf } from '../events/HarnessError';

/** Writes text to a stream, and completes once all is flushed. A reader that left (`| head`) is no failure. */
export function writeTo(stream: Writable): OperatorFunction<string, never> {
  const write = (text: string): Observable<never> =>
    new Observable((subscriber) => {
      stream.write(text, (error) => (error ? subscriber.error(error) : subscriber.complete()));
    });
  return (text$) =>
    defer(() => {
      // A failed write is also emitted, a moment later. Unheard, that would end the process.
      stream.once('error', noop);
      return text$.pipe(
        mergeMap(write),
        tap({ complete: () => stream.off('error', noop), unsubscribe: () => stream.off('error', noop) }),
        catchError((error: unknown) => (codeOf(error) === 'EPIPE' ? EMPTY : throwError(() => error))),
      );
    });
}
