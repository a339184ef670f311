import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, HarnessError, toError } from '../events/HarnessError';
import { status } from '../events/status';
import { remember } from '../runners/remember';
import { commitChanges, headOf } from './commitChanges';
import { git } from './git';
import type { Change } from './mergeBack';
import { Project } from './Project';

/**
 * A commit that holds only the files that some work changed. What was uncommitted or staged stays so.
 *
 * @example
 * const commit = new PendingCommit();
 * await commit.during(() => agents.coder.execute(ticket));
 * await commit.make(ticket.title);
 */
export class PendingCommit {
  private readonly changes: Change[] = [];
  private from?: string;

  /** Refuses a repository in which no commit could be made, before any work is spent on it. */
  static async checkRepository(): Promise<void> {
    const { top, gitDir } = (await Project.current().open()).repository;
    const busy = ['MERGE_HEAD', 'CHERRY_PICK_HEAD', 'REVERT_HEAD'].find((name) =>
      existsSync(join(gitDir, name)),
    );
    if (busy)
      throw new HarnessError(
        'INVALID_USAGE',
        `Cannot commit while git has a ${busy}. Finish or abort that first.`,
      );
    await git(top, ['var', 'GIT_COMMITTER_IDENT']).catch((cause: unknown) => {
      const message =
        'Cannot commit: git does not know who you are. Set user.name and user.email with `git config`.';
      throw new HarnessError('INVALID_USAGE', message, { cause });
    });
  }

  /** Takes in what changes while `work` runs. If it fails, that goes on until the next work has ended. */
  async during<T>(work: () => T | Promise<T>): Promise<T> {
    const take = (): Promise<string> => remember('tree', () => Project.current().take());
    const from = (this.from ??= await take());
    const result = await work();
    this.add({ from, to: await take() });
    this.from = undefined;
    return result;
  }

  /** @internal */
  add(change: Change): void {
    this.changes.push(change);
  }

  /** Commits on the present branch, with the user's hooks and settings. With no change it does nothing. */
  async make(message: string): Promise<void> {
    const project = Project.current();
    const parent = await remember('parent', async () => headOf((await project.open()).repository));
    const mixed = await remember('commit', async () =>
      commitChanges(await project.open(), this.changes, parent, message).catch((cause: unknown) => {
        if (codeOf(cause) !== 'GIT_FAILED') throw cause;
        const why = `The commit failed: ${toError(cause).message}. The changes are in your files: put that right, then resume.`;
        throw new HarnessError('COMMIT_FAILED', why, { cause });
      }),
    );
    if (mixed.length > 0) {
      status(`A commit also holds the uncommitted work that it builds on, in ${mixed.join(', ')}`, {
        importance: 'critical',
      });
    }
  }
}
