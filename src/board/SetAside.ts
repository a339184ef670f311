import { resolve } from 'node:path';
import { toError } from '../events/HarnessError';
import { formatPaths } from '../git/gitPaths';
import { type Change, changesBetween, readIndex } from '../git/trees';
import { readOrEmpty } from '../process/paths';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import { memo } from '../steps/Memo';
import { mergeBack, undoMerge } from '../workspace/mergeBack';
import { Project } from '../workspace/Project';
import { savePatch } from '../workspace/savePatch';
import { Worktree } from '../workspace/Worktree';
import type { ActiveTask } from './ActiveTask';

/** The value of the memos 'set aside' and 'skipped aside', and so stored format. */
export interface Aside {
  /** The patch file, from the run's directory. There is none if no file changed. */
  path?: string;
  /** The work, where it is still to be taken out of the user's files. */
  change?: Change;
  /** What the user is told of any changes that stay. */
  warning?: string;
}

export const CHANGES_GONE = 'Its changes are not in these files, so start from what you see.';

/** Keeps the work of a failed task as a patch, out of the way of other tasks, and gives it back to the next attempt. */
export class SetAside {
  private path?: string;

  constructor(private readonly task: ActiveTask) {}

  get hasWork(): boolean {
    return this.path !== undefined;
  }

  /** Takes the task's changes out of the user's folder if `isDue`, or repeats that. */
  async takeOut(isDue: boolean): Promise<void> {
    const aside = await this.record(() => (isDue ? planAside(this.task) : undefined));
    if (aside.change) await undoMerge(aside.change);
    // What a resume only repeats is outdated by the task's next attempt, and so stays out of the summary.
    reportAside(this.task.id, aside, isDue ? 'critical' : undefined);
  }

  /** For work in a worktree, which `inWorktree` has saved at `path`. */
  async keep(path: string | undefined): Promise<void> {
    await this.record(() => (path ? { path } : undefined));
  }

  /** Merges the kept work into the files of the present scope. Returns false if there is none, or it no longer fits. */
  async giveBack(): Promise<boolean> {
    const { path, task } = this;
    if (!path) return false;
    this.path = undefined;
    const patch = readOrEmpty(resolve(task.scope.run.cwd, path));
    const isGiven = await (task.mode.isolated ? mergeIntoWorktree(patch) : mergeIntoFolder(patch));
    reportGivenBack(task.id, path, isGiven);
    return isGiven;
  }

  private async record(find: () => Promise<Aside> | Aside | undefined): Promise<Aside> {
    const aside = (await memo<Aside | undefined>('set aside').run(find)) ?? {};
    this.path = aside.path;
    return aside;
  }
}

/** Saves the work of a task in the user's folder as a patch. It changes none of the user's files. */
export async function planAside(task: ActiveTask): Promise<Aside> {
  const { id, guard, work, shared } = task;
  const stays = `What ${id} changed stays in your files, for later tasks too.`;
  if (shared.isLegacy || !guard || !work.own?.base) return { warning: stays };
  // Lost work must be noticed before this changes the files again.
  await guard.inspectAfterFailure('afterTask');
  try {
    const { snapshots } = await Project.current().open();
    const { change, doubtful } = await work.own.separate();
    const patch = await snapshots.diff(change.from, change.to);
    const staged = await findStaged(change);
    const warning = [
      doubtful.length > 0 &&
        `The changes in ${formatPaths(doubtful)} stay in your files, as they may be yours and not those of ${id}.`,
      staged.length > 0 &&
        `${id} staged or committed ${formatPaths(staged)}, and git still holds that. Look at \`git status\` before you commit.`,
    ]
      .filter(Boolean)
      .join(' ');
    return { ...(patch && { change, path: savePatch(patch) }), ...(warning && { warning }) };
  } catch (error) {
    return { warning: `${stays} It could not be taken out: ${toError(error).message}` };
  }
}

/** Tells the user where the work is, and what stays. */
export function reportAside(id: string, { path, warning }: Aside, importance?: 'critical'): void {
  if (path)
    status(`The changes of ${id} were taken out of your files, and are kept in ${path}`, { importance });
  if (warning) status(warning, { importance });
}

export function reportGivenBack(id: string, path: string, isGiven: boolean): void {
  if (isGiven) status(`${id} gets its earlier changes back from ${path}`);
  else
    status(`${id} starts afresh, as ${path} is gone or no longer fits the files.`, {
      importance: 'critical',
    });
}

/** The files that the user's index has as the change left them. A run never edits that index or history on a guess. */
async function findStaged({ from, to }: Change): Promise<string[]> {
  const { repository, snapshots } = await Project.current().open();
  const index = await readIndex(repository.git);
  const changes = await changesBetween(snapshots.git.runWithoutIndex, from, to);
  return changes.flatMap(({ path, after }) => (after && index.get(path) === after ? path : []));
}

async function mergeIntoFolder(patch: string): Promise<boolean> {
  const isThere = await memo<boolean>('given back').run(() => patch !== '');
  return isThere && !('conflicts' in (await mergeBack(patch)));
}

// The memo holds the patch as it fits, since a resume makes the worktree anew.
async function mergeIntoWorktree(patch: string): Promise<boolean> {
  const worktree = Worktree.of(requireScope());
  const fitting = await memo<string>('given back').run(async () => {
    if (!worktree?.snapshots || !worktree.start) return '';
    const merged = await worktree.snapshots.merge(worktree.start, patch);
    return typeof merged === 'string' ? worktree.snapshots.diff(worktree.start, merged) : '';
  });
  await worktree?.apply(worktree.top, fitting);
  return fitting !== '';
}
