import { codeOf, HarnessError, toError } from '../events/HarnessError';
import { headOf } from '../git/findRepository';
import { git } from '../git/git';
import { readable } from '../git/gitPaths';
import { editTree, mergeChanges } from '../git/mergeChanges';
import { type Change, changesBetween, readTree } from '../git/trees';
import { unfinishedOperation } from '../git/unfinishedOperation';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import { memo } from '../steps/Memo';
import { whenLive } from '../steps/step';
import { commitChanges } from './commitChanges';
import { emptiedSnapshotError, isEmptyTree } from './emptiedSnapshots';
import { keepChanges } from './keepPatch';
import { Project } from './Project';

/** Work that has begun, and not yet succeeded. */
interface OpenChange {
  /** Tells its memos from those of other work. */
  readonly name: string;
  from: string;
  /** The files as its failure left them. */
  paused?: string;
}

const INTERRUPTED =
  'A commit holds all that changed between the start of interrupted work and its end, any edits of yours too.';

/** A commit that holds only the files that some work changed. What was uncommitted or staged stays so. */
export class PendingCommit {
  private readonly changes: Change[] = [];
  private readonly mixed = new Set<string>();
  private open?: OpenChange;
  /** A worktree keeps its own changes when they cannot be committed. */
  private isFromWorktree = false;

  /** Refuses a repository in which no commit could be made, before any work is spent on it. */
  static async checkRepository(): Promise<void> {
    const { repository } = await Project.current().open();
    const { top } = repository;
    const operation = await unfinishedOperation(repository);
    if (operation)
      throw new HarnessError(
        'INVALID_USAGE',
        `Cannot commit while ${operation} is in progress. Finish or abort that first.`,
      );
    await git(top, ['var', 'GIT_COMMITTER_IDENT']).catch((cause: unknown) => {
      const message =
        'Cannot commit: git does not know who you are. Set user.name and user.email with `git config`.';
      throw new HarnessError('INVALID_USAGE', message, { cause });
    });
  }

  /** Fails with `COMMIT_FAILED` if no commit can be made just now. The user can start a rebase at any time. */
  static async checkReady(): Promise<void> {
    await whenLive(async () => {
      const project = Project.current();
      if (project.commitFailure) throw project.commitFailure;
      const operation = await unfinishedOperation((await project.open()).repository);
      if (operation)
        throw new HarnessError(
          'COMMIT_FAILED',
          `Cannot commit while ${operation} is in progress. Finish or abort that, then resume.`,
        );
    });
  }

  /** Takes in what changes while `work` runs. What failed work changed is taken in with the next work. */
  async during<T>(work: () => T | Promise<T>, only?: string): Promise<T> {
    const wasBegun = !this.open && memo('tree').earlier !== undefined;
    const open: OpenChange = (this.open ??= await this.take().then((from) => ({ from, name: from })));
    await whenLive(async () => {
      if (!(await this.skipPauses(open)) && wasBegun && memo('tree').earlier === undefined)
        status(INTERRUPTED, { importance: 'critical' });
    });
    let result: T;
    try {
      result = await work();
    } catch (error) {
      // A run that is stopping, or whose disk is full, can record nothing more.
      open.paused = await whenLive(() => this.pause(open).catch(() => undefined));
      throw error;
    }
    this.changes.push({ from: open.from, to: await this.take(), only });
    this.open = undefined;
    return result;
  }

  /** Takes in the merge of a worktree. */
  add(change: Change): void {
    this.isFromWorktree = true;
    this.changes.push(change);
  }

  /** Commits on the present branch, with the user's hooks and settings. With no change it does nothing. */
  async make(message: string): Promise<void> {
    const project = Project.current();
    const parent = await memo<string>('parent').run(async () => headOf((await project.open()).repository));
    const commit = async (): Promise<string[]> => {
      await PendingCommit.checkReady();
      return commitChanges(await project.open(), this.changes, parent, message);
    };
    const builtOn = await memo<string[]>('commit').run(() =>
      this.keepWorkOnMismatch(commit).catch((cause: unknown) => {
        const why = `The commit failed: ${toError(cause).message}. The changes are in your files: put that right, then resume.`;
        const error =
          codeOf(cause) === 'GIT_FAILED' ? new HarnessError('COMMIT_FAILED', why, { cause }) : toError(cause);
        if (this.isFromWorktree) project.commitFailure = error;
        throw error;
      }),
    );
    const mixed = [...new Set([...this.mixed, ...builtOn])];
    if (mixed.length > 0) {
      status(`A commit also holds the uncommitted work that it builds on, in ${mixed.join(', ')}`, {
        importance: 'critical',
      });
    }
  }

  private async take(): Promise<string> {
    const recorded = whenLive(() => memo<string>('tree').earlier);
    if (recorded && isEmptyTree(recorded) && (await hadFiles())) throw emptiedSnapshotError();
    return memo<string>('tree').run(() => this.keepWorkOnMismatch(() => Project.current().take()));
  }

  /** If `step` finds that git is wrong, the work so far is saved as a patch. It stays in the files too. */
  private async keepWorkOnMismatch<T>(step: () => Promise<T>): Promise<T> {
    try {
      return await step();
    } catch (error) {
      const from = (this.changes[0] ?? this.open)?.from;
      if (from && codeOf(error) === 'SNAPSHOT_MISMATCH' && !this.isFromWorktree && !requireScope().closed) {
        const { snapshots } = await Project.current().open();
        await keepChanges(async () => snapshots.diff(from, await snapshots.takeWithoutIndex(from)));
      }
      throw error;
    }
  }

  private pause({ name }: OpenChange): Promise<string> {
    return memo<string>('paused', name).run(() => Project.current().take({ protectsIgnored: false }));
  }

  /** Leaves out what changed while the work lay still, as before a resume. Tells whether it did until now. */
  private async skipPauses(open: OpenChange): Promise<boolean> {
    let wasPaused = false;
    for (; open.paused ?? memo('paused', open.name).earlier; open.paused = undefined) {
      const paused = open.paused ?? (await this.pause(open));
      const goingOn = memo<{ from: string; mixed: string[] }>('went on', open.name);
      wasPaused = goingOn.earlier === undefined;
      const { from, mixed } = await goingOn.run(() => withEditsSince(paused, open.from));
      open.from = from;
      for (const path of mixed) this.mixed.add(path);
    }
    return wasPaused;
  }
}

/** Whether there are files both on disk and in the commit that the next one follows. */
async function hadFiles(): Promise<boolean> {
  const { repository, snapshots } = await Project.current().open();
  const parent = memo<string>('parent').earlier ?? (await headOf(repository));
  const tree = await git(repository.top, ['rev-parse', '--quiet', '--verify', `${parent}^{tree}`], {
    tolerate: 1,
  });
  return !isEmptyTree(String(tree).trim()) && !isEmptyTree(await snapshots.take());
}

/** The snapshot `from`, as if the edits made since `paused` had come before it. `mixed` is where they cannot. */
async function withEditsSince(paused: string, from: string): Promise<{ from: string; mixed: string[] }> {
  const project = Project.current();
  const {
    repository,
    snapshots: { git },
  } = await project.open();
  const edits = await changesBetween(git.runWithoutIndex, paused, await project.take());
  const all = await mergeChanges(git, await readTree(git.runWithoutIndex, from), edits);
  // A file that the work only wiped has nothing of the work's in it, whatever the user has put back.
  const committed =
    all.conflicts.length > 0 && (await readTree(git.runWithoutIndex, await headOf(repository)));
  const wiped = edits.flatMap(({ path, before }) =>
    committed && before === committed.get(path) ? path : [],
  );
  const conflicts = all.conflicts.filter((path) => !wiped.includes(path));
  const merged = all.changes.filter(({ path }) => !conflicts.includes(path));
  const tree = await editTree(git, from, merged);
  return { from: tree === from ? from : await project.keep(tree), mixed: conflicts.map(readable) };
}

/** Commits what `work` changes, once it has succeeded. */
export async function withCommit<T>(message: string, work: () => T | Promise<T>): Promise<T> {
  await whenLive(() => PendingCommit.checkRepository());
  const commit = new PendingCommit();
  const result = await commit.during(work);
  await commit.make(message);
  return result;
}
