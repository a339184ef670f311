import { CodingAgent, type Control, defineHarness, forTask, ofType, usage } from '@openharness/sdk';
import {
  catchError,
  concatMap,
  EMPTY,
  filter,
  from,
  map,
  mergeMap,
  NEVER,
  startWith,
  switchMap,
  take,
  takeUntil,
  timer,
  toArray,
  withLatestFrom,
} from 'rxjs';

/** Cancels each task that is still open after `ms`. A pause stops that clock, and `continue` starts it afresh. */
export function cancelAfter(ms: number): Control {
  return (events$) => {
    const isPaused$ = events$.pipe(
      ofType('harness:command'),
      filter(({ kind }) => kind === 'pause' || kind === 'continue'),
      map(({ kind }) => kind === 'pause'),
    );
    return events$.pipe(
      ofType('task:start'),
      withLatestFrom(isPaused$.pipe(startWith(false))),
      mergeMap(([{ id }, isPausedAtStart]) =>
        isPaused$.pipe(
          startWith(isPausedAtStart),
          switchMap((isPaused) => (isPaused ? NEVER : timer(ms))),
          take(1),
          takeUntil(events$.pipe(forTask(id), ofType('task:complete', 'task:failed'))),
          map(() => ({ kind: 'cancel', taskId: id }) as const),
        ),
      ),
    );
  };
}

/** Pauses once, when the run has cost this much. Unlike a budget, it leaves the choice to go on to a person. */
export function pauseAt(costUsd: number): Control {
  return (events$) =>
    events$.pipe(
      usage(),
      filter(({ total }) => total.costUsd >= costUsd),
      take(1),
      map(() => ({ kind: 'pause' }) as const),
    );
}

/** Does its tickets in turn, and gives those that it finished. It knows nothing of the controls. */
export const Backlog = defineHarness({
  agents: { coder: CodingAgent },
  run: ({ agents, task }, tickets: string[]) =>
    from(tickets).pipe(
      concatMap((ticket) =>
        agents.coder.execute$(ticket).pipe(
          map(() => ticket),
          task(ticket),
          catchError(() => EMPTY),
        ),
      ),
      toArray(),
    ),
});
