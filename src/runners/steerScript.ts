import { randomUUID } from 'node:crypto';
import { filter, map, merge, type Observable, switchMap, take, takeUntil, timer } from 'rxjs';
import { hasEnded, type Progress } from './decoders/Decoder';

/** A program that prints nothing for this long may be waiting for the end of its input, as a wrapper can. */
const FIRST_OUTPUT_MS = 5000;

/**
 * The lines for a script's channel: one for each steering text. `texts$` is subscribed only from when the script
 * says `steerable` until its agent can take no more, so at any other time a text stops the call and makes it again.
 *
 * @param said$ The lines that the script writes to the channel.
 * @param progress$ Emits at each output of the script.
 */
export function steerScript(
  texts$: Observable<string>,
  said$: Observable<string>,
  progress$: Observable<Progress>,
): Observable<string> {
  const over$ = merge(
    said$.pipe(filter((word) => word === 'done')),
    progress$.pipe(filter(hasEnded)),
    timer(FIRST_OUTPUT_MS).pipe(takeUntil(progress$)),
  );
  return said$.pipe(
    filter((word) => word === 'steerable'),
    take(1),
    switchMap(() => texts$),
    map((text) => `${randomUUID()} ${JSON.stringify(text)}`),
    takeUntil(over$),
  );
}
