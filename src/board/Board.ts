import { lastValueFrom } from 'rxjs';
import { deadlineKey } from '../control/Deadline';
import { codeOf, HarnessError, TaskCancelledError } from '../events/HarnessError';
import type { StatusEvent } from '../events/HarnessEvent';
import { task as inTask } from '../operators/task';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import { excerpt } from '../sinks/printable';
import { memo, type Memo } from '../steps/Memo';
import { unlessReplaying } from '../steps/step';
import { inCancelledScope } from '../workspace/afterCancel';
import { reportUncommitted } from '../workspace/PendingCommit';
import { Project } from '../workspace/Project';
import type { Passed } from './Attempts';
import type { TasksDone } from './CodingInput';
import { doInPlace } from './doInPlace';
import { doInWorktree } from './doInWorktree';
import { ActiveTask, type Shared, type TaskMode } from './ActiveTask';
import type { SharedFiles } from './findSharedFiles';
import { findWithheld } from './planTasks';
import { RunStoppingFailure } from './Retries';
import type { BoardTask, TaskBoard, TaskOutcome, TaskSteps } from './TaskBoard';
import type { TaskTree } from './TaskTree';

type Status = TaskOutcome['status'];

/** How a cancelled task's own work may end. Any other error means that the files are not in order. */
const ENDINGS_AFTER_CANCEL = [undefined, 'CANCELLED', 'TASK_FAILED', 'REPLAY_CALL_MISSING'];

const PASSED_OVER = {
  deleted: 'is no longer in the list, and so is passed over',
  waiting: "has become a person's task",
  held: 'now has subtasks, and so is left for the next run',
  skipped: 'is now marked as skipped',
};

const neverCalled = (): Promise<never> =>
  Promise.reject(new Error('A task that is passed over has no steps.'));
const NO_STEPS: TaskSteps = { code: neverCalled, check: neverCalled, review: neverCalled };

export function beginMemo(tree: TaskTree, index: number): Memo<TaskMode> {
  return memo('begin', tree.keyOf(index));
}

/** Starts each task in a scope of its own, and keeps how it ended. */
export class Board implements TaskBoard {
  readonly tasks: readonly BoardTask[];
  readonly documents: readonly string[];
  private readonly scope = requireScope();
  /** The indexes of the tasks that the run took on, those that the user then ticked included. */
  private readonly taken: readonly number[];
  private readonly sharedFiles: SharedFiles;
  private readonly statuses = new Map<BoardTask, Status>();
  private readonly errors: unknown[] = [];
  /** Set once the run's deadline has kept a task from starting. */
  private tooLate?: HarnessError;
  private readonly isForPerson: ReturnType<typeof findWithheld>;
  private readonly isMarkedSkipped: ReturnType<typeof findWithheld>;

  constructor(
    private readonly shared: Shared,
    private readonly tree: TaskTree,
    plan: Pick<TaskBoard, 'tasks' | 'documents'> & { taken: readonly number[]; sharedFiles: SharedFiles },
  ) {
    ({
      tasks: this.tasks,
      taken: this.taken,
      documents: this.documents,
      sharedFiles: this.sharedFiles,
    } = plan);
    this.isForPerson = findWithheld(tree, 'manual', shared.input.only);
    this.isMarkedSkipped = findWithheld(tree, 'skipped', shared.input.only);
    for (const task of this.tasks) if (task.plan === 'wait') this.statuses.set(task, 'waiting');
  }

  get failures(): number {
    return this.errors.length;
  }

  get isStopped(): boolean {
    return this.errors.some(stopsRun);
  }

  isDone({ index }: BoardTask): boolean {
    return this.shared.ticks.isDone(index);
  }

  isListed({ index }: BoardTask): boolean {
    return this.shared.list.find(index) !== undefined;
  }

  sharesFilesWith(task: BoardTask): readonly BoardTask[] {
    return this.sharedFiles.get(task) ?? [];
  }

  async work(task: BoardTask, steps: TaskSteps): Promise<TaskOutcome> {
    const outcome = await this.scope
      .enter(() => this.start(task, steps))
      .catch((error: unknown): TaskOutcome => {
        this.errors.push(error);
        return { status: 'failed' };
      });
    this.statuses.set(task, outcome.status);
    return outcome;
  }

  async leaveSkippedTasks(): Promise<void> {
    for (const task of this.tasks)
      if (task.plan === 'skip' && task.hasBegun) await this.passOver(task, 'is skipped');
  }

  async close(): Promise<TasksDone> {
    const { guard, ticks, list, install, input, round } = this.shared;
    await guard?.close(this.failures > 0);
    const fatal =
      this.errors.find((error) => codeOf(error) !== 'TASK_FAILED') ??
      this.errors.find(stopsRun) ??
      (input.keepGoing || this.failures === 0 ? this.tooLate : undefined);
    const isOutOfAttempts = !fatal || fatal instanceof RunStoppingFailure;
    if (!isOutOfAttempts && codeOf(fatal) !== 'BUDGET_REACHED') throw fatal;

    const [waiting, skipped] = [this.withStatus('waiting'), this.withStatus('cancelled')];
    const [deleted, failed] = [this.withStatus('deleted'), this.withStatus('failed')];
    const hasWorkLeft = failed.length + waiting.length + skipped.length > 0 || this.tooLate !== undefined;
    if (hasWorkLeft) ticks.handOverToUser();
    Project.current().hasWorkLeft ||= hasWorkLeft;
    install.reportIfWrong();
    for (const task of waiting)
      status(this.describeWait(task), { importance: 'critical', task: { id: task.id, state: 'waiting' } });
    list.reportEdits(new Set(deleted.flatMap((task) => task.members ?? task).map(({ index }) => index)));

    if (failed.length > 0) {
      if (isOutOfAttempts) memo('next round').runSync(() => round + 1);
      if (fatal || (failed.length === 1 && !input.keepGoing)) throw fatal ?? this.errors[0];
      throw new HarnessError('TASK_FAILED', `${idsOf(failed).join(', ')} did not pass, and stayed open.`);
    }
    if (fatal) throw fatal;
    if (input.commit && this.tasks.some(({ plan }) => plan === 'run'))
      await unlessReplaying(reportUncommitted);
    return {
      passed: this.tree.idsOf(this.taken.filter((index) => ticks.isDone(index))),
      ...(skipped.length > 0 && { skipped: idsOf(skipped) }),
      ...(waiting.length > 0 && { waiting: idsOf(waiting) }),
      ...(deleted.length > 0 && { deleted: idsOf(deleted) }),
    };
  }

  private async start(task: BoardTask, steps: TaskSteps): Promise<TaskOutcome> {
    const { index, id } = task;
    const { input } = this.shared;
    const failed = task.needs.filter((other) => ['failed', 'held'].includes(this.statuses.get(other) ?? ''));
    if (failed.length > 0 && !task.hasBegun) {
      status(`${id} is not run, as it depends on ${idsOf(failed).join(', ')}.`, {
        importance: 'critical',
        task: { id, state: 'pending' },
      });
      return { status: 'held' };
    }
    if (task.needs.some((other) => this.statuses.get(other) === 'waiting')) return { status: 'waiting' };

    const step = memo<keyof typeof PASSED_OVER | undefined>('passed over', this.tree.keyOf(index));
    const reason = step.runSync(() => unlessReplaying(() => this.findReasonToPassOver(task)));
    if (reason) {
      // `close` reports the tasks that wait.
      await this.passOver(
        task,
        PASSED_OVER[reason],
        reason === 'waiting' ? undefined : { id, state: reason === 'skipped' ? reason : 'pending' },
      );
      return { status: reason };
    }
    const deadline = this.scope.run.get(deadlineKey);
    // Asked here, since a task must not be recorded as begun and then be refused.
    if (deadline && !task.hasBegun && !this.isDone(task)) {
      const refusal = await lastValueFrom(deadline.decide$(this.scope, this.tree.keyOf(index)));
      this.tooLate ??= refusal;
      if (refusal) return { status: 'late' };
    }
    deadline?.admit(id);
    const mode = await beginMemo(this.tree, index).run(() => ({
      isolated: task.isolated,
      commit: input.commit ?? false,
      ...(task.members && { group: this.tree.groups.get(index) }),
    }));
    const { active } = this.shared.ticks;
    active.add(index);
    return this.runInScope(task, mode, steps).finally(() => active.delete(index));
  }

  private findReasonToPassOver(task: BoardTask): keyof typeof PASSED_OVER | undefined {
    if (this.isDone(task)) return undefined;
    const present = this.shared.list.find(task.index);
    if (!present) return 'deleted';
    if (this.shared.isLegacy) return undefined;
    if (!task.hasBegun && this.shared.list.findSubtasks(task.index).includes(undefined)) return 'held';
    if (this.isMarkedSkipped(task.index, present.skipped === true)) return 'skipped';
    return this.isForPerson(task.index, present.manual === true) ? 'waiting' : undefined;
  }

  private async runInScope(task: BoardTask, mode: TaskMode, steps: TaskSteps): Promise<TaskOutcome> {
    const { id, index, hasBegun } = task;
    const { description } = this.isDone(task) ? task : (this.shared.list.find(index) ?? task);
    let doing: Promise<Passed | undefined> | undefined;
    const start = (): Promise<Passed | undefined> => {
      const task = new ActiveTask(this.shared, index, mode);
      return (doing = mode.isolated ? doInWorktree(task, steps) : doInPlace(task, steps, hasBegun));
    };
    try {
      return { status: 'passed', summary: (await inTask(id, start, { description }))?.summary ?? '' };
    } catch (error) {
      if (!(error instanceof TaskCancelledError) || error.taskId !== id) throw error;
      // The task has closed, but counts as running until it has put the files in order.
      const passed = await (doing?.catch(throwUnlessInOrder) ?? this.settleMerges(task));
      const isDone = this.isDone(task);
      const message = isDone
        ? `${id} had passed when it was skipped, so it stays done.`
        : `${id} was skipped, and stays open.`;
      status(message, { importance: 'critical', ...(isDone && { task: { id, state: 'passed' } }) });
      return isDone ? { status: 'passed', summary: passed?.summary ?? '' } : { status: 'cancelled' };
    }
  }

  private async passOver(task: BoardTask, why: string, settled?: StatusEvent['task']): Promise<void> {
    await this.settleMerges(task);
    const leftovers = task.hasBegun
      ? ` Any changes that it left stay in ${task.isolated ? '' : 'your files, or in '}its patch.`
      : '';
    status(`${task.id} ${why}.${leftovers}`, { importance: 'critical', ...(settled && { task: settled }) });
  }

  /** A task that does not start in this run may have an unverified merge from an earlier one. */
  private async settleMerges({ id, index, isolated, hasBegun }: BoardTask): Promise<undefined> {
    if (!hasBegun || !isolated) return;
    const mode = { isolated, commit: this.shared.input.commit ?? false };
    const settle = (): Promise<Passed> => doInWorktree(new ActiveTask(this.shared, index, mode), NO_STEPS);
    await inCancelledScope({ kind: 'task', name: id }, new TaskCancelledError(id), settle).catch(
      throwUnlessInOrder,
    );
  }

  private withStatus(wanted: Status): BoardTask[] {
    return this.tasks.filter((task) => this.statuses.get(task) === wanted).sort((a, b) => a.index - b.index);
  }

  private describeWait(task: BoardTask): string {
    const causes = task.needs.filter((other) => this.statuses.get(other) === 'waiting');
    if (causes.length > 0 && !task.manual) return `${task.id} waits for ${idsOf(causes).join(', ')}.`;
    return `${task.id} waits for a person: ${excerpt(task.description, 200)}`;
  }
}

function stopsRun(error: unknown): boolean {
  return codeOf(error) !== 'TASK_FAILED' || error instanceof RunStoppingFailure;
}

function throwUnlessInOrder(ending: unknown): undefined {
  if (!ENDINGS_AFTER_CANCEL.includes(codeOf(ending))) throw ending;
}

function idsOf(tasks: readonly BoardTask[]): string[] {
  return tasks.map(({ id }) => id);
}
