import {
  asyncScheduler,
  concat,
  concatMap,
  defer,
  EMPTY,
  finalize,
  first,
  NEVER,
  type Observable,
  of,
  startWith,
  throwError,
  timer,
} from 'rxjs';
import { formatTime } from '../events/formatTime';
import { HarnessError } from '../events/HarnessError';
import { ofType } from '../operators/ofType';
import { MAX_TIMER_MS } from '../options/rules';
import type { Run } from '../scope/Run';
import type { Scope } from '../scope/Scope';
import { scoped } from '../scope/scoped';
import { memo } from '../steps/Memo';
import { sourceRecordingKey } from '../steps/Recording';
import { peekStepId } from '../steps/stepIds';
import { pauseKey } from './Pause';
import { tasksAround } from './TaskCommands';

/** The key of a run's deadline. The replay of a run that met one has a deadline with no time, to repeat its refusals. */
export const deadlineKey = (): Deadline | undefined => undefined;

/** Carries out `budget.until`: no task starts after that time. A task inside another is a part of that one. */
export class Deadline {
  /** The ids of the tasks that may start once more at any time: those that failed, and those admitted ahead. */
  private readonly admitted = new Set<string>();
  /** The ids of the running tasks in which some work has been done. */
  private readonly working = new Set<string>();
  /** The spans of the running tasks. */
  private readonly running = new Set<string>();
  /** The calls that wait only for the other tasks to end. Their own tasks are not in flight. */
  private readonly givingUp = new Set<Scope>();

  constructor(
    private readonly run: Run,
    private readonly until?: Date,
  ) {
    run.gateTask = (parent, id) => this.gate(parent, id);
    run.bus.events$.subscribe((event) => {
      const { spanId, taskId = '' } = event.metadata;
      if (event.topic === 'task:start') this.running.add(spanId);
      else if (event.type === 'task') this.running.delete(spanId);
      if (event.topic === 'task:failed') this.admitted.add(taskId);
      if (event.topic === 'task:complete') this.working.delete(taskId);
      if (event.topic === 'agent:tool_call' || (event.topic === 'agent:session_end' && !event.error))
        this.working.add(taskId);
    });
  }

  /**
   * Emits the error for a task that may not start, or else `undefined`. It decides only after a pause, in which the
   * task could do nothing. `key` names the task in the recording. One that `hasBegun` before a resume always goes on.
   */
  decide$(parent: Scope, key: string, hasBegun = false): Observable<HarnessError | undefined> {
    if (tasksAround(parent).length > 0) return of(undefined);
    const { until, run } = this;
    const findPassedTime = (): string | undefined =>
      until && !hasBegun && run.now() >= until ? until.toISOString() : undefined;
    const decision$ = defer(() => {
      const time = parent.enter(() => memo<string | undefined>('too late', key).runSync(findPassedTime));
      return of(time === undefined ? undefined : tooLate(new Date(time)));
    });
    const pause = run.get(pauseKey);
    return pause.isOn ? concat(pause.untilEnded(undefined), decision$) : decision$;
  }

  /** Lets the next task of this id start, for a caller that has asked `decide$` itself. */
  admit(id: string): void {
    this.admitted.add(id);
  }

  /** Ends a wait: fails after the deadline, if this scope lies in a task that has done nothing yet. */
  passedBeforeWork$(scope: Scope): Observable<never> {
    const { until } = this;
    const [id] = tasksAround(scope);
    if (!until || id === undefined || +until - asyncScheduler.now() > MAX_TIMER_MS) return NEVER;
    const giveUp$ = defer(() => {
      this.givingUp.add(scope);
      return this.failWhenIdle$(tooLate(until)).pipe(finalize(() => this.givingUp.delete(scope)));
    });
    return timer(until).pipe(concatMap(() => (this.working.has(id) ? NEVER : giveUp$)));
  }

  private gate(parent: Scope, id: string): Observable<never> | undefined {
    const [outer] = tasksAround(parent);
    if (outer !== undefined) return void this.working.add(outer);
    if (parent.closed || this.admitted.delete(id)) return undefined;
    const hasBegun = this.run.get(sourceRecordingKey)?.hasStepsIn?.(peekStepId(parent, id));
    return this.decide$(parent, id, hasBegun).pipe(
      concatMap((error) => (error ? this.failWhenIdle$(error) : EMPTY)),
    );
  }

  /** To fail sooner would cancel the tasks in flight, as `mergeMap` and `Promise.all` end at the first error. */
  private failWhenIdle$(error: HarnessError): Observable<never> {
    const work = (): Observable<never> =>
      this.run.bus.events$.pipe(
        ofType('task:complete', 'task:failed'),
        startWith(undefined),
        first(() => this.running.size <= this.givingUp.size),
        concatMap(() => throwError(() => error)),
      );
    return scoped(this.run, { kind: 'group' }, { work });
  }
}

function tooLate(until: Date): HarnessError {
  const message = `No task starts after ${formatTime(until)}, and some are left. Resume the run to do them.`;
  return new HarnessError('BUDGET_REACHED', message);
}
