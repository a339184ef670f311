import { resolve } from 'node:path';
import { readOrEmpty } from '../process/paths';
import { memo, type Memo } from '../steps/Memo';
import { unlessReplaying } from '../steps/step';
import { applyChange, planMerge } from '../workspace/mergeBack';
import type { ActiveTask } from './ActiveTask';
import { type Aside, planAside, reportAside, reportGivenBack } from './SetAside';

/**
 * Takes the half-done work of a skipped task out of the user's folder, where it could fail the checks of later tasks.
 * Unlike a failure, a skip is not repeated by a resume. So the work comes back before the task's steps are reused, and
 * to those it is as if it had never left.
 */
export class SkippedWork {
  /** Each entry replaces the one before: the path of the patch, or `null` once the task has had it back. */
  private readonly log: Memo<string | null>;
  private path: string | null = null;

  constructor(private readonly task: ActiveTask) {
    const { tree, scope } = task.shared.ticks;
    this.log = memo('skipped work', tree.keyOf(task.index));
    for (const entry of scope.enter(() => this.log.allRecorded)) this.note(entry);
  }

  async takeOut(): Promise<void> {
    const aside = await memo<Aside>('skipped aside').run(async (attachPatch) => {
      const { path, change, warning } = await planAside(this.task);
      if (!path || !change) return { warning };
      // Noted first, since it does no harm to give back work that a crash has left in the files.
      this.note(path);
      if (await applyChange({ from: change.to, to: change.from }, attachPatch)) return { path, warning };
      this.note(null);
      return { warning: `What ${this.task.id} changed stays in your files, as they are being edited.` };
    });
    reportAside(this.task.id, aside, 'critical');
  }

  async giveBack(): Promise<void> {
    const { path, task } = this;
    if (path === null) return;
    await unlessReplaying(async () => {
      const patch = readOrEmpty(resolve(task.scope.run.cwd, path));
      const plan = patch === '' ? undefined : await planMerge(patch);
      const isGiven = plan !== undefined && !('conflicts' in plan) && (await applyChange(plan));
      this.note(null);
      reportGivenBack(task.id, path, isGiven);
    });
  }

  private note(entry: string | null): void {
    this.path = this.task.shared.ticks.scope.enter(() => this.log.runSync(() => entry));
  }
}
