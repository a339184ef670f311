import { EMPTY, fromEvent, of, type Subscription } from 'rxjs';
import { abortError } from './HarnessError';
import type { Scope } from './Scope';

/** Cancels the scope when the signal aborts, or at once if it has. */
export function cancelOn(signal: AbortSignal | undefined, scope: Scope): Subscription {
  const aborted$ = !signal ? EMPTY : signal.aborted ? of(new Event('abort')) : fromEvent(signal, 'abort');
  return aborted$.subscribe(() => scope.cancel?.(abortError(signal?.reason)));
}
