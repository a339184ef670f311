import { map, type Observable, startWith, switchMap, timer } from 'rxjs';
import type { Scope } from '../scope/Scope';

/** The least time between two calls to the Narrator while a method works. */
const INTERVAL_MS = 15_000;

/** The key of whether a task, or the run outside its tasks, has called the Narrator yet. */
const wasNarratedKey = (): boolean => false;

/**
 * Whether it is too soon to call the Narrator again. A task's first method may call at once, so that the user soon
 * hears of the task. A later one starts with a wait, since the method before it was narrated as it ended.
 */
export function isTooSoon$(scope: Scope, asked$: Observable<void>): Observable<boolean> {
  let task = scope;
  while (task.parent && task.options.kind !== 'task') task = task.parent;
  const waits$ = task.get(wasNarratedKey) ? asked$.pipe(startWith(undefined)) : asked$;
  return waits$.pipe(
    switchMap(() => {
      task.set(wasNarratedKey, true);
      return timer(INTERVAL_MS).pipe(
        map(() => false),
        startWith(true),
      );
    }),
  );
}
