import { EventType } from '@ag-ui/core';
import {
  catchError,
  concatMap,
  concatWith,
  connect,
  defer,
  EMPTY,
  endWith,
  filter,
  groupBy,
  ignoreElements,
  merge,
  type Observable,
  ReplaySubject,
  Subject,
  switchMap,
  takeUntil,
  takeWhile,
  tap,
  timer,
} from 'rxjs';
import { closesRun } from '../../events/Bus';
import { toError } from '../../events/HarnessError';
import type { HarnessEvent } from '../../events/HarnessEvent';
import { AgUiRun, type RunIds, toRunError } from './AgUiRun';
import type { AgUiEvent, AgUiOptions } from './types';

/** Translates the runs of a stream one after the other, since the protocol has one run at a time. */
export function translateRuns(
  events$: Observable<HarnessEvent>,
  options: AgUiOptions,
): Observable<AgUiEvent> {
  return defer(() => {
    let firstId: string | undefined;
    let lastInput: HarnessEvent | undefined;
    let lastOutput: AgUiEvent | undefined;
    let failure: Error | undefined;
    let unfinished = 0;
    let started = 0;
    const translated$ = new Subject<string>();
    const nextIds = (): RunIds => {
      const { threadId = String(firstId), runId = String(firstId) } = options;
      return { threadId, runId: ++started === 1 ? runId : `${runId}-${started}` };
    };

    return events$.pipe(
      tap((event) => {
        firstId ??= event.metadata.runId;
        lastInput = event;
      }),
      catchError((error: unknown) => {
        failure = toError(error);
        return EMPTY;
      }),
      groupBy(({ metadata }) => metadata.runId, {
        // Only a run that waits for its turn keeps its events.
        connector: () => (unfinished++ > 0 ? new ReplaySubject<HarnessEvent>() : new Subject<HarnessEvent>()),
        duration: ({ key }) => translated$.pipe(filter((runId) => runId === key)),
      }),
      concatMap((run$, index) => {
        const run = new AgUiRun(nextIds, index === 0 ? options : { ...options, after: undefined });
        return run$.pipe(
          takeWhile((event) => !closesRun(event), true),
          connect((shared$) => merge(shared$, timesToInterrupt(shared$, options))),
          concatMap((event) => (event === 0 ? run.interrupt() : run.add(event))),
          concatWith(defer(() => run.end(failure))),
          tap({
            complete() {
              unfinished--;
              translated$.next(run$.key);
            },
          }),
        );
      }),
      tap((event) => (lastOutput = event)),
      concatWith(
        defer(() => {
          // `Workflow.stream()` errors after `harness:error`, which has told the client already.
          const isTold = lastInput?.topic === 'harness:error' || lastOutput?.type === EventType.RUN_ERROR;
          return lastInput && (!failure || isTold) ? [] : [toRunError(failure)];
        }),
      ),
    );
  });
}

/** Emits a moment after the questions change. So those asked together share an interrupt, and one answered at once has none. */
function timesToInterrupt(
  events$: Observable<HarnessEvent>,
  { after, unanswered }: AgUiOptions,
): Observable<0> {
  if (unanswered === 'park') return EMPTY;
  return events$.pipe(
    filter(
      (event) =>
        event.topic === 'harness:question' ||
        event.topic === 'harness:answer' ||
        (event.topic === 'harness:status' && event.refused?.kind === 'answer') ||
        event.seq === after,
    ),
    switchMap(() => timer(0)),
    takeUntil(events$.pipe(ignoreElements(), endWith(true))),
  );
}
