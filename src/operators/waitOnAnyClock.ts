import timers from 'node:timers';
import { Observable, race, timer } from 'rxjs';

/**
 * Emits after `ms`, by RxJS's clock or by the real one, whichever is first. So a wait of the runtime's own ends under
 * `TestScheduler`, and also under fake timers that nobody advances. With 0, it emits once pending promises have run.
 */
export function waitOnAnyClock(ms = 0): Observable<unknown> {
  const real$ = new Observable<void>((subscriber) => {
    const end = (): void => (subscriber.next(), subscriber.complete());
    if (ms > 0) return timers.clearTimeout.bind(timers, timers.setTimeout(end, ms));
    return timers.clearImmediate.bind(timers, timers.setImmediate(end));
  });
  return race(timer(ms), real$);
}
