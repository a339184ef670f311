import { resolve } from 'node:path';
import { HarnessError } from '../events/HarnessError';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import { memo, type Memo } from '../steps/Memo';
import { mayChangeFiles, resumedRunIds } from '../steps/Recording';
import type * as Ticking from '../tasks/tick';
import type { TaskTree } from './TaskTree';

/** The boxes of a task file during a run. The runtime alone ticks them. */
export class TaskBoard {
  readonly path: string;
  private readonly scope = requireScope();
  private readonly done: boolean[];
  /** The tasks that the run had ticked before it was resumed. */
  private readonly finished: Set<number>;
  private readonly file?: typeof Ticking;

  constructor(
    path: string,
    readonly tree: TaskTree,
  ) {
    this.path = resolve(this.scope.cwd, path);
    this.finished = new Set([...tree.tasks.keys()].filter((at) => this.tickStep(at).action === 'reuse'));
    this.done = tree.tasks.map((task, index) => task.status === 'complete' || this.finished.has(index));
    if (mayChangeFiles()) this.file = require('../tasks/tick') as typeof Ticking;
  }

  /**
   * Takes in what the user did to the boxes while the run lay still, and gives those of `selected` that are
   * still the run's to do.
   */
  applyUserTicks(selected: number[]): number[] {
    const lastRunId = resumedRunIds().at(-1);
    const boxes = (lastRunId && this.file?.boxesOf(this.path, this.tree.tasks)) || [];
    const reopened = [...this.finished].filter((at) => boxes[at] === 'pending');
    if (reopened.length > 0) {
      throw new HarnessError(
        'INVALID_USAGE',
        `This run finished ${this.tree.idsOf(reopened).join(', ')}, but that box is open again, so the work may be gone. If it is still there, tick the box and resume. If not, start a new run.`,
      );
    }
    // After a crash or Ctrl-C, a tick can be an agent's.
    const areTicksByUser = memo('left in order').earlier === lastRunId;
    const step = memo<number[] | undefined>('ticked by hand');
    const { earlier } = step;
    const byHand = selected.filter((at) =>
      earlier?.includes(at)
        ? boxes[at] !== 'pending'
        : areTicksByUser && boxes[at] === 'complete' && !this.done[at],
    );
    step.runSync(() => (earlier || byHand.length > 0 ? byHand : undefined));
    if (byHand.length === 0) return selected;

    for (const at of byHand) this.done[at] = true;
    status(`${this.tree.idsOf(byHand).join(', ')}: ticked by hand, and so passed over.`, {
      importance: 'critical',
    });
    return selected.filter((at) => !this.done[at] || this.finished.has(at));
  }

  /** For a run that ends early, with no agent at work: from here on, only the user changes a box. */
  leave(): void {
    this.restore();
    memo('left in order').runSync(() => this.scope.run.id);
  }

  /** Ticks a task, and each parent that this completes. */
  tick(index: number): void {
    this.scope.enter(() =>
      this.tickStep(index).runSync(() => {
        this.mark(index);
        return true;
      }),
    );
  }

  tickIfComplete(index: number): void {
    const parts = this.tree.partsOf(index);
    if (!this.done[index] && parts.length > 0 && parts.every((part) => this.done[part])) this.mark(index);
  }

  /** A run does the list as it first read it. Tasks that came later must not go unnoticed. */
  tellOfNewTasks(): void {
    if (!this.file) return;
    const { readTasks } = require('../tasks/readTasks') as typeof import('../tasks/readTasks');
    const known = new Set(this.tree.tasks.map(({ id }) => id));
    const added = readTasks(this.path).tasks.filter(
      (task) => task.status === 'pending' && !known.has(task.id),
    );
    if (added.length > 0)
      status(`${added.map(({ id }) => id).join(', ')}: added during the run, and left for the next one.`);
  }

  isDone(index: number): boolean {
    return this.done[index] === true;
  }

  /** Whether the run had ticked a task before it was resumed. */
  isFinished(index: number): boolean {
    return this.finished.has(index);
  }

  /** The tasks that are done, and whose boxes are open. Those that have left the file count if `orGone`. */
  untickedTasks(orGone: boolean): number[] {
    const boxes = this.boxes();
    const isUnticked = (at: number): boolean => (boxes?.[at] ? boxes[at] === 'pending' : orGone || !boxes);
    return [...this.done.keys()].filter((at) => this.done[at] && isUnticked(at));
  }

  /** Whether a task was done before the run began, and its box is open now. */
  wasUnticked(index: number): boolean {
    return this.tree.at(index).status === 'complete' && this.boxes()?.[index] === 'pending';
  }

  /** Opens tasks whose work has gone, and their parents. */
  reopen(indexes: readonly number[], { putsOthersBack }: { putsOthersBack: boolean }): void {
    const opened = new Set(indexes.flatMap((at) => [at, ...this.tree.ancestorsOf(at)]));
    for (const at of opened) this.done[at] = false;
    if (this.boxes()) this.restore((at) => putsOthersBack || opened.has(at));
  }

  /** For a resumed run whose lost work has been restored. */
  tickFinished(): void {
    this.restore((at) => this.done[at] === true);
  }

  /** Undoes what the agent of a task did to any box. */
  putBack(index: number): void {
    if (!this.finished.has(index)) this.restore();
  }

  /** Gives nothing if the file has gone, or cannot be read. */
  private boxes(): ReturnType<typeof Ticking.boxesOf> | undefined {
    try {
      return this.file?.boxesOf(this.path, this.tree.tasks);
    } catch {
      return undefined;
    }
  }

  private restore(isMeant: (index: number) => boolean = () => true): void {
    const shouldBe = (at: number): 'complete' | 'pending' | undefined =>
      isMeant(at) ? (this.done[at] ? 'complete' : 'pending') : undefined;
    const changed = this.file?.restoreBoxes(this.path, this.tree.tasks, shouldBe) ?? [];
    if (changed.length > 0) {
      status(`The box of ${changed.map(({ id }) => id).join(', ')} was put back: only the workflow ticks.`);
    }
  }

  private mark(index: number): void {
    this.file?.tick(this.path, this.tree.tasks, index);
    this.done[index] = true;
    const { parent } = this.tree.at(index);
    if (parent !== undefined) this.tickIfComplete(parent);
  }

  private tickStep(index: number): Memo<boolean> {
    return memo('ticked', this.tree.keyOf(index));
  }
}
