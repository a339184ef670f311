import {
  concatMap,
  defer,
  EMPTY,
  finalize,
  map,
  mergeWith,
  type MonoTypeOperatorFunction,
  of,
  timer,
} from 'rxjs';
import type { Command } from '../events/HarnessEvent';
import type { Run } from '../scope/Run';
import { pendingWorkKey, type WorkItem } from '../steps/PendingWork';

/**
 * Delays the commands that are sent into a run, and keeps their order. `chooseDelay` is told how long the commands ahead
 * will still take, which is the least that it may return.
 */
export function delayCommands(
  run: Run,
  chooseDelay: (command: Command, atLeast: number) => number,
): MonoTypeOperatorFunction<Command> {
  const pending = run.get(pendingWorkKey);
  let hasStarted = false;
  let lastArrival = 0;

  const dispatch = (command: Command): { command: Command; arrival: number; transit?: WorkItem } => {
    const now = Date.now();
    // What is there at the start is in no race. Sent late, an answer for a parked question could meet a changed one.
    if (hasStarted) lastArrival = now + chooseDelay(command, Math.max(lastArrival - now, 0));
    // These can close a question. If the run parked ahead of them, no seed would get past it.
    const transit = command.kind === 'answer' || command.kind === 'cancel' ? pending.begin() : undefined;
    return { command, arrival: lastArrival, transit };
  };

  return (commands$) =>
    commands$.pipe(
      map(dispatch),
      concatMap(({ command, arrival, transit }) =>
        (arrival > Date.now() ? timer(new Date(arrival)) : of(0)).pipe(
          map(() => command),
          finalize(() => transit?.end()),
        ),
      ),
      mergeWith(defer(() => ((hasStarted = true), EMPTY))),
    );
}
