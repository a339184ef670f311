import { filter, map, type Observable, Subject } from 'rxjs';
import { TaskCancelledError } from '../events/HarnessError';
import { ofType } from '../operators/ofType';
import type { Run } from '../scope/Run';
import type { Scope } from '../scope/Scope';
import { accept, type CommandOf } from './accept';

/** Carries out `cancel` and `steer`. Each names the open tasks of an id, or else a planned one that has not started. */
export class TaskCommands {
  /** How many tasks of each id are planned and have not started. */
  private readonly planned = new Map<string, number>();
  private readonly cancelledAhead = new Set<string>();
  private readonly cancelled = new WeakSet<Scope>();
  /** For each task id: each text, and the phase or run for as long as which it holds. */
  private readonly advice = new Map<string, Map<string, Scope>>();
  private readonly steered$ = new Subject<CommandOf<'steer'>>();

  constructor(private readonly run: Run) {
    run.onTaskStart = (task) => {
      const id = task.options.name as string;
      const count = this.planned.get(id) ?? 0;
      if (count > 1) this.planned.set(id, count - 1);
      else this.planned.delete(id);
      if (this.cancelledAhead.delete(id)) task.cancel(new TaskCancelledError(id));
    };
    // A task that fails may be tried again, and keeps its advice. After one that completes, the id names a new task.
    run.bus.events$.pipe(ofType('task:complete')).subscribe(({ id }) => {
      if (this.advice.has(id) && this.findOpen(id).length === 0) this.advice.delete(id);
    });
  }

  plan(ids: readonly string[]): void {
    for (const id of ids.map(String)) this.planned.set(id, (this.planned.get(id) ?? 0) + 1);
  }

  /** Returns why the command cannot be accepted, if it cannot. */
  cancel(command: CommandOf<'cancel'>): string | undefined {
    const { taskId } = command;
    const tasks = this.findOpen(taskId);
    if (tasks.length === 0 && !this.isToCome(taskId)) return noSuchTask(taskId);
    if (tasks.length === 0) this.cancelledAhead.add(taskId);
    for (const task of tasks) this.cancelled.add(task);
    accept(tasks[0] ?? this.run.root, command, () =>
      tasks.forEach((task) => task.cancel(new TaskCancelledError(taskId))),
    );
    return undefined;
  }

  /** Returns why the command cannot be accepted, if it cannot. */
  steer(command: CommandOf<'steer'>): string | undefined {
    const { taskId, text } = command;
    const [task] = this.findOpen(taskId);
    if (!task && !this.isToCome(taskId)) return noSuchTask(taskId);
    this.advice.set(
      taskId,
      (this.advice.get(taskId) ?? new Map<string, Scope>()).set(text, phaseAround(task ?? this.run.root)),
    );
    accept(task ?? this.run.root, command, () => this.steered$.next(command));
    return undefined;
  }

  /** The texts that have been sent so far to the tasks around a scope. */
  adviceFor(scope: Scope): string[] {
    return tasksAround(scope)
      .flatMap((id) => [...(this.advice.get(id) ?? [])])
      .flatMap(([text, phase]) => (phase.closed ? [] : text));
  }

  /** The texts that are sent to those tasks from now on. */
  newAdviceFor(scope: Scope): Observable<string> {
    return this.steered$.pipe(
      filter(({ taskId }) => tasksAround(scope).includes(taskId)),
      map(({ text }) => text),
    );
  }

  private findOpen(id: string): Scope[] {
    return [...this.run.root.descendants()].filter(
      (scope) => scope.options.kind === 'task' && scope.options.name === id && !this.cancelled.has(scope),
    );
  }

  private isToCome(id: string): boolean {
    return this.planned.has(id) && !this.cancelledAhead.has(id);
  }
}

export const taskCommandsKey = (run: Run): TaskCommands => new TaskCommands(run);

/** The ids of the tasks that a scope lies in, outermost first. */
export function tasksAround({ parent, options }: Scope): string[] {
  const outer = parent ? tasksAround(parent) : [];
  return options.kind === 'task' ? [...outer, options.name as string] : outer;
}

function phaseAround(scope: Scope): Scope {
  return scope.options.kind === 'phase' || !scope.parent ? scope : phaseAround(scope.parent);
}

function noSuchTask(id: string): string {
  return `no task ${JSON.stringify(id)} is open or planned`;
}
