import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, HarnessError, toError } from '../events/HarnessError';
import { isOwnOutput } from '../git/Disk';
import { formatPaths, fromLatin1 } from '../git/gitPaths';
import { findUnfinishedOperation, readBranch, listUncommitted, readHead } from '../git/repository';
import { type Change, withContents } from '../git/trees';
import { forShell } from '../process/shellQuoted';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import { commitBranchKey } from '../steps/files';
import { memo } from '../steps/Memo';
import { recordingFiles } from '../steps/Recording';
import { unlessReplaying } from '../steps/step';
import { CommitIndex } from './CommitIndex';
import { commitChanges } from './commitChanges';
import { assertSnapshotNotEmptied } from './emptiedSnapshots';
import { HookRefusal } from './HookRefusal';
import { Project } from './Project';
import { rebaseOnEdits } from './rebaseOnEdits';
import { saveChanges } from './savePatch';

/** Work that has begun, and not yet succeeded. */
interface UnfinishedWork {
  /** Distinguishes its memos from those of other work. */
  readonly name: string;
  from: string;
  /** The snapshot taken when the work failed. */
  paused?: string;
}

export interface WorkOptions {
  /** The absolute paths of the only files that the work changes. It then needs no snapshots. */
  only?: readonly string[];
  /** Gives the option of that name for the snapshots before and after the work. */
  quietSince?: () => number | undefined;
}

const INTERRUPTED =
  'A commit holds all that changed between the start of interrupted work and its end, any edits of yours too.';

/** A commit of only the files that some work changed. The user's uncommitted and staged edits stay as they are. */
export class PendingCommit {
  private readonly changes: Change[] = [];
  /** The files in which edits made during a pause could not be left out. */
  private readonly mixed = new Set<string>();
  private unfinished?: UnfinishedWork;
  /** A worktree saves its own changes when they cannot be committed. */
  private isFromWorktree = false;

  /** Refuses a repository in which no commit could be made, before any work is spent on it. */
  static async validateRepository(): Promise<void> {
    const { repository } = await Project.current().open();
    const operation = await findUnfinishedOperation(repository);
    if (operation)
      throw new HarnessError(
        'INVALID_USAGE',
        `Cannot commit while ${operation} is in progress. Finish or abort that first.`,
      );
    await repository.git(['var', 'GIT_COMMITTER_IDENT']).catch((cause: unknown) => {
      const message =
        'Cannot commit: git does not know who you are. Set user.name and user.email with `git config`.';
      throw new HarnessError('INVALID_USAGE', message, { cause });
    });
  }

  /** Fails with `COMMIT_FAILED` if no commit can be made just now. The user can start a rebase at any time. */
  static async assertReady(): Promise<void> {
    await unlessReplaying(async () => {
      const project = Project.current();
      if (project.commitFailure) throw project.commitFailure;
      const { repository } = await project.open();
      const operation = await findUnfinishedOperation(repository);
      if (operation)
        throw new HarnessError(
          'COMMIT_FAILED',
          `Cannot commit while ${operation} is in progress. Finish or abort that, then resume.`,
        );
      const branch = requireScope().run.get(commitBranchKey);
      if (branch !== undefined && (await readBranch(repository.git)) !== branch)
        throw new HarnessError(
          'COMMIT_FAILED',
          `Cannot commit, as the folder has left the branch ${branch}. Go back with \`git switch ${forShell(branch)}\`, then resume.`,
        );
    });
  }

  /** Adds what changes while `work` runs. If it fails, its changes are added with those of the next work. */
  async during<T>(work: () => T | Promise<T>, { only, quietSince }: WorkOptions = {}): Promise<T> {
    const last = only && this.changes.at(-1)?.to;
    const take = (): Promise<string> =>
      last ? memo<string>('tree').run(() => last) : this.take(quietSince?.());
    const isResumed = !this.unfinished && memo('tree').recorded !== undefined;
    this.unfinished ??= await take().then((from) => ({ from, name: from }));
    const { unfinished } = this;
    await unlessReplaying(async () => {
      if (!(await this.skipPauses(unfinished)) && isResumed && memo('tree').recorded === undefined)
        status(INTERRUPTED, { importance: 'critical' });
    });
    let result: T;
    try {
      result = await work();
    } catch (error) {
      // A run that is stopping, or whose disk is full, can record nothing more.
      unfinished.paused = await unlessReplaying(() => this.pause(unfinished).catch(() => undefined));
      throw error;
    }
    this.changes.push({ from: unfinished.from, to: await take(), only });
    this.unfinished = undefined;
    return result;
  }

  /** Adds the merge of a worktree. */
  add(change: Change): void {
    this.isFromWorktree = true;
    this.changes.push(change);
  }

  /**
   * Commits on the current branch, with the user's hooks and settings. Does nothing if nothing changed. With
   * `returnsRefusal`, it returns the output of a pre-commit hook that refuses, and may be called again.
   */
  async make(message: string, { returnsRefusal = false } = {}): Promise<string | undefined> {
    const project = Project.current();
    const parent = await memo<string>('parent').run(readProjectHead);
    const namedFiles = new Map<string, Buffer>();
    const commit = async (): Promise<string[]> => {
      for (const path of this.changes.at(-1)?.only ?? [])
        if (existsSync(path)) namedFiles.set(path, readFileSync(path));
      await PendingCommit.assertReady();
      const open = await project.open();
      project.commitIndex ??= new CommitIndex(open.repository, requireScope().run);
      return commitChanges(open, project.commitIndex, this.changes, parent, message);
    };
    const outcome = await memo<string[] | { refused: string }>('commit').run((attachPatch) =>
      this.saveWorkOnMismatch(commit).catch(async (cause: unknown) => {
        if (returnsRefusal && cause instanceof HookRefusal) {
          attachPatch(await this.diffHookEdits(namedFiles));
          return { refused: cause.output };
        }
        const why = `The commit failed: ${toError(cause).message}. The changes are in your files: put that right, then resume.`;
        const error =
          codeOf(cause) === 'GIT_FAILED' ? new HarnessError('COMMIT_FAILED', why, { cause }) : toError(cause);
        if (this.isFromWorktree) project.commitFailure = error;
        throw error;
      }),
    );
    if ('refused' in outcome) return outcome.refused;
    const mixed = [...new Set([...this.mixed, ...outcome])];
    const warning = `A commit also holds the uncommitted work that it builds on, in ${mixed.join(', ')}`;
    if (mixed.length > 0) status(warning, { importance: 'critical' });
    return undefined;
  }

  /** A hook may format files before it refuses, and a replay must repeat that. No snapshot has `namedFiles`. */
  private async diffHookEdits(namedFiles: ReadonlyMap<string, Buffer>): Promise<string> {
    const project = Project.current();
    const { snapshots, folder } = await project.open();
    const now = await project.take();
    const before = await withContents(snapshots.git, this.changes.at(-1)?.to ?? now, namedFiles);
    return snapshots.diff(before, now, folder);
  }

  private async take(quietSince?: number): Promise<string> {
    const recorded = unlessReplaying(() => memo<string>('tree').recorded);
    if (recorded) await assertSnapshotNotEmptied(recorded);
    return memo<string>('tree').run(() =>
      this.saveWorkOnMismatch(() => Project.current().take({ quietSince })),
    );
  }

  /** On a `SNAPSHOT_MISMATCH`, saves the work so far as a patch. The work stays in the files too. */
  private async saveWorkOnMismatch<T>(step: () => Promise<T>): Promise<T> {
    try {
      return await step();
    } catch (error) {
      const from = (this.changes[0] ?? this.unfinished)?.from;
      if (from && codeOf(error) === 'SNAPSHOT_MISMATCH' && !this.isFromWorktree && !requireScope().closed) {
        const { snapshots } = await Project.current().open();
        await saveChanges(async () => snapshots.diff(from, await snapshots.takeWithoutIndex(from)));
      }
      throw error;
    }
  }

  private pause({ name }: UnfinishedWork): Promise<string> {
    return memo<string>('paused', name).run(() => Project.current().take({ protectsIgnored: false }));
  }

  /** Leaves out edits made while the work was paused, as before a resume. Returns whether a pause has just ended. */
  private async skipPauses(unfinished: UnfinishedWork): Promise<boolean> {
    let wasPaused = false;
    for (; unfinished.paused ?? memo('paused', unfinished.name).recorded; unfinished.paused = undefined) {
      const paused = unfinished.paused ?? (await this.pause(unfinished));
      const continuation = memo<{ from: string; mixed: string[] }>('went on', unfinished.name);
      wasPaused = continuation.recorded === undefined;
      const { from, mixed } = await continuation.run(async () => {
        const rebased = await rebaseOnEdits(unfinished.from, paused, await Project.current().take());
        return { ...rebased, mixed: rebased.mixed.map(fromLatin1) };
      });
      unfinished.from = from;
      for (const path of mixed) this.mixed.add(path);
    }
    return wasPaused;
  }
}

/** Commits what `work` changes, once it has succeeded. */
export async function withCommit<T>(message: string, work: () => T | Promise<T>): Promise<T> {
  await unlessReplaying(() => PendingCommit.validateRepository());
  const commit = new PendingCommit();
  const result = await commit.during(work);
  const head = await unlessReplaying(readProjectHead);
  await commit.make(message);
  await memo('head moved').run(async () => {
    const now = await unlessReplaying(readProjectHead);
    return now === head ? undefined : { head, commit: now };
  });
  return result;
}

async function readProjectHead(): Promise<string> {
  return readHead((await Project.current().open()).repository);
}

/** Reports the changes that no commit took. A task may have passed only thanks to them. */
export async function reportUncommitted(): Promise<void> {
  const ownFiles = recordingFiles(requireScope().run);
  const { top, git } = (await Project.current().open()).repository;
  const paths = (await listUncommitted(git, '-unormal')).filter((path) => {
    const file = join(top, fromLatin1(path));
    return !ownFiles.includes(file) && !isOwnOutput(file);
  });
  const warning = `Still uncommitted, as no task of this run made the change: ${formatPaths(paths)}`;
  if (paths.length > 0) status(warning, { importance: 'critical' });
}
