import { resolve } from 'node:path';
import { status } from '../events/status';
import { scopeOf } from '../events/scopeOf';
import { callSettings } from '../runners/CallSettings';
import type * as Ticking from '../tasks/tick';
import type { TaskTree } from './TaskTree';

/** The boxes of a task file during a run. The runtime alone ticks them. */
export class TaskBoard {
  private readonly done: boolean[];
  private readonly path: string;
  private readonly file?: typeof Ticking;

  constructor(
    path: string,
    readonly tree: TaskTree,
  ) {
    const { run, cwd } = scopeOf();
    this.path = resolve(cwd, path);
    this.done = tree.tasks.map((task) => task.status === 'complete');
    if (!callSettings(run).leavesFilesAlone) this.file = require('../tasks/tick') as typeof Ticking;
  }

  /** Ticks a task, and each parent that this completes. */
  tick(index: number): void {
    this.file?.tick(this.path, this.tree.tasks, index);
    this.done[index] = true;
    const { parent } = this.tree.at(index);
    if (parent !== undefined) this.tickIfComplete(parent);
  }

  tickIfComplete(index: number): void {
    const parts = this.tree.partsOf(index);
    if (!this.done[index] && parts.length > 0 && parts.every((part) => this.done[part])) this.tick(index);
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

  /** Undoes what an agent did to any box. */
  putBack(): void {
    const shouldBe = (index: number): 'complete' | 'pending' => (this.done[index] ? 'complete' : 'pending');
    const changed = this.file?.restoreBoxes(this.path, this.tree.tasks, shouldBe) ?? [];
    if (changed.length > 0) {
      status(`The box of ${changed.map(({ id }) => id).join(', ')} was put back: only the workflow ticks.`);
    }
  }
}
