import { distinctUntilChanged, NEVER, type Observable, of, switchMap, timer } from 'rxjs';
import type { Progress } from './decoders/Decoder';

const STOP: Record<Progress, Observable<unknown>> = {
  working: NEVER,
  finished: timer(3000),
  hopeless: of(0),
};

/** Emits when an agent that has not exited should be stopped. One that has given its result gets a short grace. */
export function timeToStop(progress$: Observable<Progress>): Observable<unknown> {
  return progress$.pipe(
    distinctUntilChanged(),
    switchMap((progress) => STOP[progress]),
  );
}
