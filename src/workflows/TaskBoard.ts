import { resolve } from 'node:path';
import { status } from '../events/status';
import { scopeOf } from '../events/scopeOf';
import { callSettings } from '../runners/CallSettings';
import { isReplay, note, recall } from '../runners/remember';
import type * as Ticking from '../tasks/tick';
import type { TaskTree } from './TaskTree';

/** The boxes of a task file during a run. The runtime alone ticks them. */
export class TaskBoard {
  private readonly scope = scopeOf();
  private readonly done: boolean[];
  /** The tasks that the run had ticked before it was resumed. */
  private readonly finished: Set<number>;
  private readonly path: string;
  private readonly file?: typeof Ticking;

  constructor(
    path: string,
    readonly tree: TaskTree,
  ) {
    this.path = resolve(this.scope.cwd, path);
    this.finished = new Set(isReplay() ? [] : [...tree.tasks.keys()].filter((at) => recall(this.memoOf(at))));
    this.done = tree.tasks.map((task, index) => task.status === 'complete' || this.finished.has(index));
    if (!callSettings(this.scope.run).leavesFilesAlone)
      this.file = require('../tasks/tick') as typeof Ticking;
  }

  /** Ticks a task, and each parent that this completes. */
  tick(index: number): void {
    if (!this.finished.has(index)) this.mark(index);
    this.scope.enter(() => note(this.memoOf(index), true));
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

  /** Undoes what the agent of a task did to any box. */
  putBack(index: number): void {
    if (this.finished.has(index)) return;
    const shouldBe = (at: number): 'complete' | 'pending' => (this.done[at] ? 'complete' : 'pending');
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

  private memoOf(index: number): string {
    return `ticked ${this.tree.keyOf(index)}`;
  }
}
