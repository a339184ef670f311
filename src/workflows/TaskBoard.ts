import { resolve } from 'node:path';
import { HarnessError } from '../events/HarnessError';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import { memo, type Memo } from '../steps/Memo';
import { mayChangeFiles, resumedRunIds } from '../steps/Recording';
import { type BoxStatus, Checkboxes } from '../tasks/Checkboxes';
import { readTasks } from '../tasks/parseTasks';
import type { TaskTree } from './TaskTree';

/** Knows which tasks are done, and keeps the boxes of the task file in line with that. Only the workflow ticks. */
export class TaskBoard {
  readonly path: string;
  private readonly scope = requireScope();
  private readonly done: boolean[];
  private readonly tickedBeforeResume: Set<number>;
  /** Absent in a replay that may not change files. */
  private readonly file?: Checkboxes;

  constructor(
    path: string,
    readonly tree: TaskTree,
  ) {
    this.path = resolve(this.scope.cwd, path);
    const indexes = [...tree.tasks.keys()];
    this.tickedBeforeResume = new Set(indexes.filter((at) => this.tickMemo(at).action === 'reuse'));
    this.done = tree.tasks.map((task, at) => task.status === 'complete' || this.wasTickedBeforeResume(at));
    if (mayChangeFiles()) this.file = new Checkboxes(this.path, tree.tasks);
  }

  /** Ticks a task, and each parent that this completes. */
  tick(index: number): void {
    this.scope.enter(() =>
      this.tickMemo(index).runSync(() => {
        this.markDone(index);
        return true;
      }),
    );
  }

  tickIfSubtasksDone(index: number): void {
    const subtasks = this.tree.subtasksOf(index);
    if (!this.done[index] && subtasks.length > 0 && subtasks.every((at) => this.done[at]))
      this.markDone(index);
  }

  isDone(index: number): boolean {
    return this.done[index] === true;
  }

  wasTickedBeforeResume(index: number): boolean {
    return this.tickedBeforeResume.has(index);
  }

  /** Whether the run that this one resumes or replays ticked the task. */
  isTickRecorded(index: number): boolean {
    return this.scope.enter(() => this.tickMemo(index).recorded) === true;
  }

  /** Undoes what others did to the boxes: done tasks are ticked, and the rest are open. */
  restoreBoxes(includes: (index: number) => boolean = () => true): void {
    const changed = this.file?.restore((at) =>
      includes(at) ? (this.done[at] ? 'complete' : 'pending') : undefined,
    );
    if (changed?.length)
      status(`The box of ${changed.map(({ id }) => id).join(', ')} was put back: only the workflow ticks.`);
  }

  /** For a run that stops early with no agent running. Records that any later change to a box is the user's. */
  handOverToUser(): void {
    this.restoreBoxes();
    memo('left in order').runSync(() => this.scope.run.id);
  }

  /** Returns `selected` without the tasks that the user ticked while the run was stopped. */
  applyUserTicks(selected: number[]): number[] {
    const lastRunId = resumedRunIds().at(-1);
    const boxes = (lastRunId && this.file?.read()) || [];
    const reopened = [...this.tickedBeforeResume].filter((at) => boxes[at] === 'pending');
    if (reopened.length > 0) {
      const message = `This run finished ${this.tree.idsOf(reopened).join(', ')}, but that box is open again, so the work may be gone. If it is still there, tick the box and resume. If not, start a new run.`;
      throw new HarnessError('INVALID_USAGE', message);
    }
    // After a crash or Ctrl-C there was no hand-over, so a tick can be an agent's.
    const wasHandedOver = memo('left in order').recorded === lastRunId;
    const step = memo<number[] | undefined>('ticked by hand');
    const earlier = step.recorded;
    const byHand = selected.filter((at) =>
      earlier?.includes(at)
        ? boxes[at] !== 'pending'
        : wasHandedOver && boxes[at] === 'complete' && !this.done[at],
    );
    step.runSync(() => (earlier || byHand.length > 0 ? byHand : undefined));
    if (byHand.length === 0) return selected;

    for (const at of byHand) this.done[at] = true;
    const ids = this.tree.idsOf(byHand).join(', ');
    status(`${ids}: ticked by hand, and so passed over.`, { importance: 'critical' });
    return selected.filter((at) => !this.done[at] || this.wasTickedBeforeResume(at));
  }

  /** A run does only the tasks that it read at its start, so the user must hear of any that were added. */
  reportNewTasks(): void {
    if (!this.file) return;
    const known = new Set(this.tree.tasks.map(({ id }) => id));
    const { tasks } = readTasks(this.path);
    const added = tasks.flatMap((task) => (task.status === 'pending' && !known.has(task.id) ? task.id : []));
    if (added.length > 0) status(`${added.join(', ')}: added during the run, and left for the next one.`);
  }

  /** The done tasks whose boxes are open. `includeRemoved` adds those that are no longer in the file. */
  findUnticked({ includeRemoved = false } = {}): number[] {
    const boxes = this.tryReadBoxes();
    const isUnticked = (at: number): boolean =>
      boxes?.[at] ? boxes[at] === 'pending' : includeRemoved || !boxes;
    return [...this.done.keys()].filter((at) => this.done[at] && isUnticked(at));
  }

  hasLostInitialTick(index: number): boolean {
    return this.tree.at(index).status === 'complete' && this.tryReadBoxes()?.[index] === 'pending';
  }

  reopen(indexes: readonly number[], { restoresOtherBoxes }: { restoresOtherBoxes: boolean }): void {
    const opened = new Set(indexes.flatMap((at) => [at, ...this.tree.ancestorsOf(at)]));
    for (const at of opened) this.done[at] = false;
    if (this.tryReadBoxes()) this.restoreBoxes((at) => restoresOtherBoxes || opened.has(at));
  }

  private tryReadBoxes(): BoxStatus[] | undefined {
    try {
      return this.file?.read();
    } catch {
      return undefined;
    }
  }

  private markDone(index: number): void {
    this.file?.tick(index);
    this.done[index] = true;
    const { parent } = this.tree.at(index);
    if (parent !== undefined) this.tickIfSubtasksDone(parent);
  }

  private tickMemo(index: number): Memo<boolean> {
    return memo('ticked', this.tree.keyOf(index));
  }
}
