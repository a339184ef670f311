import { defer, Observable, tap } from 'rxjs';
import type { Work } from '../scope/body';
import { defineHarness } from '../harness/defineHarness';

/** Gives work that has no run a run of its own. That ends only once its processes and files are gone. */
export function inOwnRun<T>(work$: Observable<T>, cwd: string, signal: AbortSignal): Observable<T> {
  return new Observable((subscriber) => {
    const run = (): Work<T> => defer(() => work$).pipe(tap((value) => subscriber.next(value)));
    return defineHarness({ agents: {}, run, cwd, signal, history: false })
      .stream()
      .subscribe({
        error: (error: unknown) => subscriber.error(error),
        complete: () => subscriber.complete(),
      });
  });
}
