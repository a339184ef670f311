import { assertWithinSizeLimit } from '../../git/assertions';
import { Disk } from '../../git/Disk';
import type { Git } from '../../git/git';
import { formatPaths, fromLatin1, isUnder, toLatin1 } from '../../git/gitPaths';
import { hasSurvived, measureSurvival } from '../../git/measureSurvival';
import type { Snapshots } from '../../git/Snapshots';
import { splitPatch } from '../../git/splitPatch';
import { changesBetween, type FileChange, readTree } from '../../git/trees';
import type { State } from './History';
import type { WorkGuard } from './WorkGuard';

/** Changes of a task that left the files before its tick. Stored in memos. */
export interface Missing {
  /** Feedback for the Coder. */
  problem: string;
  /** What to do again, if the changes went while the run was stopped. Without it, the attempt has failed. */
  redo?: 'coding' | 'checking';
}

/** Where a task works, from the snapshot `start` on. Finds which of the task's changes have gone from there. */
export class TaskFolder {
  private readonly git: Git;
  private readonly root: string;

  /** @param worktree A worktree's snapshots. Without them, this is the user's folder. */
  constructor(
    private readonly guard: WorkGuard,
    private readonly start: string,
    private readonly quietSince?: number,
    private readonly worktree?: Snapshots,
  ) {
    const { git } = worktree ?? guard.project.snapshots;
    this.git = git.runWithoutIndex;
    this.root = git.workTree;
  }

  async takeStateWithinLimit(): Promise<State> {
    const now = await this.takeState();
    const [disk, folder] = [new Disk(this.root), toLatin1(this.guard.project.folder)];
    const changes = await this.changesUpTo(now);
    const written = changes.flatMap(({ path, after }) => (after && isUnder(folder, path) ? path : []));
    assertWithinSizeLimit(written, (path) => disk.size(path));
    return now;
  }

  /** The files that the task has changed, from the repository's root. */
  async listChangedFiles(now?: State): Promise<string[]> {
    return (await this.changesUpTo(now ?? (await this.takeState()))).map(({ path }) => fromLatin1(path));
  }

  async readDiff(given?: State): Promise<string> {
    const now = given ?? (await this.takeState());
    const paths = new Set((await this.changesUpTo(now)).map(({ path }) => path));
    const patch = await (this.worktree ?? this.guard.project.snapshots).diff(this.start, now.tree);
    return splitPatch(patch)
      .flatMap(({ path, text }) => (paths.has(path) ? text : []))
      .join('');
  }

  /** Reverted work is coded again. Work that the user has only rewritten stays, but is checked and reviewed again. */
  async findGoneWhileStopped(stopped: State, resumed: State): Promise<Missing | undefined> {
    const questions = (await this.changesUpTo(stopped)).map((change) => ({ change }));
    const files = await readTree(this.git, resumed.tree);
    const shares = await measureSurvival(this.git, questions, ({ change }) => files.get(change.path));
    const gone = shares.flatMap(({ change, share }) =>
      hasSurvived(share) || this.isOnlyOnDisk(change.path, files.get(change.path)) ? [] : change,
    );
    // A restore that the run has offered replaces the task's lines with older ones.
    const isRestored = gone.some(({ path }) => this.guard.history.offered.has(path));
    const isReverted = isRestored || (await this.findReverted(gone, stopped.tree, resumed)).length > 0;
    return toMissing(gone, isReverted ? 'coding' : 'checking');
  }

  /** A check may delete a stray file, or undo an edit of white space. Only a checkout or a stash reverts all edits. */
  async findGoneInChecks(coded: State, checked: State): Promise<Missing | undefined> {
    if (coded.tree === checked.tree) return undefined;
    const work = await this.changesUpTo(coded);
    const edits = work.some(({ before }) => before) ? work.filter(({ before }) => before) : work;
    const gone = await this.findReverted(edits, coded.tree, checked);
    if (gone.length < edits.length) return undefined;
    const questions = gone.map((change) => ({ change, byLines: true }));
    const shares = await measureSurvival(this.git, questions, ({ change }) => change.before);
    return toMissing(shares.flatMap(({ change, share }) => (hasSurvived(share) ? [] : change)));
  }

  async findGoneInReview(checked: State): Promise<Missing | undefined> {
    const work = await this.changesUpTo(checked);
    return toMissing(await this.findReverted(work, checked.tree, await this.takeState()));
  }

  /** The checks of a merge ran in the worktree too, so they have nothing more to revert. */
  async findGoneSinceMerge(merged: string): Promise<Missing | undefined> {
    const work = await changesBetween(this.git, this.start, merged);
    return toMissing(await this.findReverted(work, merged, await this.takeState()));
  }

  private async takeState(): Promise<State> {
    const { quietSince } = this;
    if (!this.worktree) return this.guard.takeState({ quietSince });
    return { tree: await this.worktree.take({ isConfirmed: false, quietSince }), head: this.start };
  }

  /** What the task had changed by then. Wiping a file that the user was told to restore does not count. */
  private async changesUpTo({ tree, head }: State): Promise<FileChange[]> {
    const { taskFiles, history } = this.guard;
    // A worktree's start moves when its setup runs again.
    const changes = (await changesBetween(this.git, this.worktree ? head : this.start, tree)).filter(
      ({ path }) => !taskFiles.has(path),
    );
    if (!changes.some(({ path }) => history.offered.has(path))) return changes;
    const committed = await readTree(this.git, head);
    return changes.filter(({ path, after }) => !history.offered.has(path) || after !== committed.get(path));
  }

  /** Of `changes`, all in the snapshot `since`, those whose files are now as before them, or as committed. */
  private async findReverted(changes: FileChange[], since: string, now: State): Promise<FileChange[]> {
    const laterChanges = await changesBetween(this.git, since, now.tree);
    const later = new Map(laterChanges.map(({ path, after }) => [path, after]));
    const isChanged = (path: string): boolean => later.has(path) && !this.isOnlyOnDisk(path, later.get(path));
    const changed = changes.filter(({ path }) => isChanged(path));
    if (changed.length === 0) return [];
    const committed = await readTree(this.git, now.head);
    return changed.filter(({ path, before }) => [before, committed.get(path)].includes(later.get(path)));
  }

  /** A newly ignored file is on disk, though a resumed run's snapshots have no entry for it. */
  private isOnlyOnDisk(path: string, entry?: string): boolean {
    return !entry && new Disk(this.root).file(path) !== undefined;
  }
}

function toMissing(changes: FileChange[], redo?: Missing['redo']): Missing | undefined {
  if (changes.length === 0) return undefined;
  const names = formatPaths(changes.map(({ path }) => path));
  return { problem: `The task's changes to ${names} are no longer in the files.`, redo };
}
