import { fromEvent, ignoreElements, interval, type Observable, share, switchMap } from 'rxjs';

/**
 * Keeps the process alive while it is subscribed. A run that waits for a command may have no timer or socket, and Node
 * would then exit with 0 in mid-run. The timer starts only at that point, so a virtual clock never sees it.
 */
export const keepAlive$: Observable<never> = fromEvent(process, 'beforeExit').pipe(
  switchMap(() => interval(2 ** 30)),
  ignoreElements(),
  share(),
);
