import { Disk } from '../../git/Disk';
import { isUnder, latin1, nameSome } from '../../git/gitPaths';
import { isLeft, sharesLeft } from '../../git/sharesLeft';
import { refuseTooLarge } from '../../git/sizeLimit';
import type { Snapshots } from '../../git/Snapshots';
import { type Change, changesBetween, type FileChange, readTree } from '../../git/trees';
import { requireScope } from '../../scope/findScope';
import { enclosingWorktree } from '../../steps/files';
import { memo, type Memo } from '../../steps/Memo';
import { Worktree } from '../../workspace/Worktree';
import type { State } from './History';
import type { WorkGuard } from './WorkGuard';

/** Changes of a task that left the files before its tick. */
export interface Missing {
  /** For the Coder. */
  problem: string;
  /** What must be done again, if they went while the run was stopped. Otherwise the attempt has failed. */
  redo?: 'coding' | 'checking';
}

/** Where a task works: the user's folder or a worktree. */
interface Workplace {
  snapshots: Snapshots;
  /** The snapshot that the task began with. */
  start: string;
  takeState(): Promise<State>;
}

/**
 * Follows what one task has changed up to its tick, so that it passes only with that work in the files. With no
 * guard, as for a task that is finished or replayed, it only repeats what was recorded.
 */
export class TaskWork {
  /** The user's folder as the task began to work there. */
  private start?: State;
  /** The present attempt's files after the Coder, and after the checks. */
  private coded?: State;
  private checked?: State;
  /** The last of those two that was recorded before this run was resumed. */
  private recorded?: State;
  private attempts = 0;
  private merges = 0;

  constructor(
    private readonly guard: WorkGuard | undefined,
    private readonly index: number,
  ) {}

  async beginInPlace(): Promise<void> {
    this.start = await memo<State | undefined>('files at start').run(() => this.guard?.look('idle'));
  }

  /** Fails with `CHANGES_TOO_LARGE` past the limit. */
  async afterCoder(): Promise<void> {
    this.recorded = undefined;
    this.coded = await this.recordState(memo('files coded', ++this.attempts));
  }

  /** A check may rewrite the Coder's lines, as a formatter does. */
  async afterChecks(hasChecks: boolean): Promise<void> {
    const step = memo<State | undefined>('files checked', this.attempts);
    this.checked = hasChecks || step.earlier ? await this.recordState(step) : this.coded;
  }

  /** A box that is open again may mean that its task's work has gone. */
  async beforePuttingBack(): Promise<void> {
    const scope = requireScope();
    const worktree = scope.get(enclosingWorktree);
    if (!scope.reason && worktree?.hasFiles !== false)
      await this.guard?.lookIfUnticked(worktree ? 'idle' : 'worked');
  }

  /** For an attempt that has passed its checks and its review. */
  findMissing(): Promise<Missing | undefined> {
    return this.recordFinding(memo('work missing', this.attempts), async (guard) => {
      const [{ coded, checked, recorded }, place] = [this, this.workplace(guard)];
      if (!place || !coded || !checked) return undefined;
      return (
        (recorded && guard.start && (await goneWhileStopped(guard, place, recorded, guard.start))) ??
        (await goneInChecks(guard, place, coded, checked)) ??
        missing(
          await takenBack(
            place.snapshots,
            await workUpTo(guard, place, checked),
            checked.tree,
            await place.takeState(),
          ),
        )
      );
    });
  }

  /** For a merge that has passed its checks. They have run in the worktree already, so they take nothing back. */
  findUnmerged({ from, to }: Change): Promise<Missing | undefined> {
    return this.recordFinding(memo('merge missing', ++this.merges), async (guard) => {
      const { snapshots } = guard.project;
      const changes = await changesBetween(snapshots.git.runWithoutIndex, from, to);
      return missing(
        await takenBack(snapshots, changes, to, await guard.takeState({ protectsIgnored: false })),
      );
    });
  }

  /** Has the guard look at what the task did, and watch over it from here on. */
  async beforeTick(merged: Change | undefined, isCommitDue: boolean): Promise<void> {
    const { guard, index } = this;
    const head = this.start?.head ?? guard?.history.last?.head ?? '';
    const now = await guard?.look('worked');
    const from = merged?.from ?? this.start?.tree;
    if (!guard || !now || !from) return;
    await guard.unlessGitFails(async () => {
      const all = await changesBetween(
        guard.project.snapshots.git.runWithoutIndex,
        from,
        merged?.to ?? now.tree,
      );
      const changes = all.filter(({ path }) => path !== guard.taskFile);
      guard.history.add({ task: { index, changes, head, isCommitDue } });
    });
  }

  /** A worktree's state is not recorded, since a resume makes the worktree anew. */
  private async recordState(step: Memo<State | undefined>): Promise<State | undefined> {
    if (requireScope().get(enclosingWorktree)) return this.takeLimitedState();
    this.recorded = step.earlier ?? this.recorded;
    return step.run(() => this.takeLimitedState());
  }

  private async takeLimitedState(): Promise<State | undefined> {
    const { guard } = this;
    const place = guard && this.workplace(guard);
    if (!place) return undefined;
    return guard.unlessGitFails(async () => {
      const now = await place.takeState();
      const [disk, folder] = [new Disk(place.snapshots.git.workTree), latin1(guard.project.folder)];
      const written = (await workUpTo(guard, place, now)).filter(
        ({ path, after }) => after && isUnder(folder, path),
      );
      refuseTooLarge(
        written.map(({ path }) => path),
        (path) => disk.size(path),
      );
      return now;
    });
  }

  /** That nothing is missing is not recorded, since work can still go before a resume. */
  private recordFinding(
    step: Memo<Missing | undefined>,
    find: (guard: WorkGuard) => Promise<Missing | undefined>,
  ): Promise<Missing | undefined> {
    const { guard } = this;
    return step.run(() => guard?.unlessGitFails(() => find(guard)));
  }

  /** A worktree whose merge is recorded has no files. */
  private workplace(guard: WorkGuard): Workplace | undefined {
    const worktree = requireScope().get(enclosingWorktree);
    if (!worktree) {
      const takeState = (): Promise<State> => guard.takeState({ protectsIgnored: false });
      return this.start && { snapshots: guard.project.snapshots, start: this.start.tree, takeState };
    }
    if (!(worktree instanceof Worktree && worktree.snapshots && worktree.start)) return undefined;
    const { snapshots, start } = worktree;
    return {
      snapshots,
      start,
      takeState: async () => ({ tree: await snapshots.take({ isConfirmed: false }), head: start }),
    };
  }
}

/** What the task had changed by then. Wiping files that the user was told to restore is no part of that. */
async function workUpTo(
  guard: WorkGuard,
  { snapshots, start }: Workplace,
  { tree, head }: State,
): Promise<FileChange[]> {
  const git = snapshots.git.runWithoutIndex;
  const changes = (await changesBetween(git, start, tree)).filter(({ path }) => path !== guard.taskFile);
  const { offered } = guard.history;
  if (!changes.some(({ path }) => offered.has(path))) return changes;
  const committed = await readTree(git, head);
  return changes.filter(({ path, after }) => !offered.has(path) || after !== committed.get(path));
}

/** Work that the user has only rewritten is theirs to keep, but has not been checked or reviewed. */
async function goneWhileStopped(
  guard: WorkGuard,
  place: Workplace,
  stopped: State,
  resumed: State,
): Promise<Missing | undefined> {
  const { snapshots } = place;
  const work = await workUpTo(guard, place, stopped);
  const files = await readTree(snapshots.git.runWithoutIndex, resumed.tree);
  const shares = await sharesLeft(
    snapshots.git.runWithoutIndex,
    work.map((change) => ({ change })),
    ({ change }) => files.get(change.path),
  );
  const gone = shares.flatMap(({ change, share }) =>
    isLeft(share) || isUnseen(snapshots, change.path, files.get(change.path)) ? [] : change,
  );
  // A restore that the run has offered replaces the task's lines with older ones.
  const isRestored = gone.some(({ path }) => guard.history.offered.has(path));
  const isTakenBack = isRestored || (await takenBack(snapshots, gone, stopped.tree, resumed)).length > 0;
  return missing(gone, isTakenBack ? 'coding' : 'checking');
}

/** A check may delete a stray file, or undo an edit of white space. Only a checkout or a stash takes back all else. */
async function goneInChecks(
  guard: WorkGuard,
  place: Workplace,
  coded: State,
  checked: State,
): Promise<Missing | undefined> {
  if (coded.tree === checked.tree) return undefined;
  const work = await workUpTo(guard, place, coded);
  const edits = work.some(({ before }) => before) ? work.filter(({ before }) => before) : work;
  const gone = await takenBack(place.snapshots, edits, coded.tree, checked);
  if (gone.length < edits.length) return undefined;
  const questions = gone.map((change) => ({ change, byLines: true }));
  const shares = await sharesLeft(
    place.snapshots.git.runWithoutIndex,
    questions,
    ({ change }) => change.before,
  );
  return missing(shares.flatMap(({ change, share }) => (isLeft(share) ? [] : change)));
}

/** Those of the changes, all in the snapshot `since`, whose files are now just as before them, or as committed. */
async function takenBack(
  snapshots: Snapshots,
  changes: FileChange[],
  since: string,
  now: State,
): Promise<FileChange[]> {
  const git = snapshots.git.runWithoutIndex;
  const later = new Map((await changesBetween(git, since, now.tree)).map(({ path, after }) => [path, after]));
  const changed = changes.filter(
    ({ path }) => later.has(path) && !isUnseen(snapshots, path, later.get(path)),
  );
  if (changed.length === 0) return [];
  const committed = await readTree(git, now.head);
  return changed.filter(({ path, before }) => [before, committed.get(path)].includes(later.get(path)));
}

/** A file that git has come to ignore is on disk, though a resumed run's snapshots have no entry for it. */
function isUnseen({ git }: Snapshots, path: string, entry?: string): boolean {
  return !entry && new Disk(git.workTree).file(path) !== undefined;
}

function missing(changes: readonly FileChange[], redo?: Missing['redo']): Missing | undefined {
  if (changes.length === 0) return undefined;
  const names = nameSome(changes.map(({ path }) => path));
  return { problem: `The task's changes to ${names} are no longer in the files.`, redo };
}
