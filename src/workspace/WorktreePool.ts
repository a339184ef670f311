import { lastValueFrom } from 'rxjs';
import { status } from '../scope/publish';
import type { Run } from '../scope/Run';
import type { Scope } from '../scope/Scope';
import { copyLocalSettings } from './claudeSettings';
import { Project } from './Project';
import { Worktree } from './Worktree';
import type { WorktreeSettings } from './WorktreeSettings';

/** Keeps the worktrees of finished work, so that later work with the same settings needs no checkout and no setup. */
export class WorktreePool {
  private readonly idle: Worktree[] = [];

  constructor(private readonly run: Run) {
    run.onClose(() => Promise.all(this.idle.splice(0).map((worktree) => worktree.remove())));
  }

  /** A worktree that holds the snapshot `tree`, and is set up. Cancelling `scope` stops the setup. */
  async take(scope: Scope, tree: string, settings: WorktreeSettings): Promise<Worktree> {
    const reset = await this.takeUsed(tree, settings);
    return prepareWorktree(scope, reset, tree, settings, { isReusable: true });
  }

  /** `take`, unless that would need a new worktree. */
  async takeIfUsed(scope: Scope, tree: string, settings: WorktreeSettings): Promise<Worktree | undefined> {
    const reset = await this.takeUsed(tree, settings);
    return reset && prepareWorktree(scope, reset, tree, settings, { isReusable: true });
  }

  /** For a worktree whose work ended well, and in which nothing runs any more. */
  async giveBack(worktree: Worktree): Promise<void> {
    if (this.run.root.closed) await worktree.remove();
    else this.idle.push(worktree);
  }

  private async takeUsed(tree: string, { exclude }: WorktreeSettings): Promise<Worktree | undefined> {
    const used = this.idle.pop();
    // Whatever is wrong with a used worktree, a new one is the remedy.
    if (await used?.resetTo(tree, exclude).catch(() => false)) return used;
    return void (await used?.remove());
  }
}

/** Makes a worktree ready for work. Without `reset`, it checks out a new one and sets that up. */
export async function prepareWorktree(
  scope: Scope,
  reset: Worktree | undefined,
  tree: string,
  settings: WorktreeSettings,
  { isReusable = false } = {},
): Promise<Worktree> {
  const { setup, timeoutMs, copy = [], exclude } = settings;
  const worktree = reset ?? new Worktree(await Project.current().open(), settings);
  try {
    if (!reset) {
      if (setup) status(`Preparing a worktree: ${setup}`);
      await worktree.startFrom(tree, exclude);
      await worktree.copyIn(copy);
      if (setup) await scope.enter(() => worktree.setUp(setup, timeoutMs));
    }
    if (isReusable) await worktree.noteStart();
    copyLocalSettings(worktree.project.repository, worktree);
    return worktree;
  } catch (error) {
    await removeWorktree(scope, worktree);
    throw error;
  }
}

/** Waits first until the programs that were stopped no longer write there. */
export async function removeWorktree({ run }: Scope, worktree: Worktree): Promise<void> {
  await lastValueFrom(run.stoppedProgramsGone$());
  await worktree.remove();
}
