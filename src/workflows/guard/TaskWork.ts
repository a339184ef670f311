import { scopeOf } from '../../events/scopeOf';
import { note, recall } from '../../runners/remember';
import { Disk } from '../../workspace/Disk';
import { nameSome } from '../../workspace/gitPaths';
import type { Change } from '../../workspace/mergeBack';
import { sharesLeft } from '../../workspace/sharesLeft';
import { refuseTooLarge } from '../../workspace/sizeLimit';
import type { Snapshots } from '../../workspace/Snapshots';
import { changesBetween, type FileChange, readTree } from '../../workspace/trees';
import { Worktree } from '../../workspace/Worktree';
import { MOST } from './findLosses';
import type { State } from './History';
import type { WorkGuard } from './WorkGuard';

/** Changes of a task that left the files before its tick. */
export interface Missing {
  /** For the Coder. */
  problem: string;
  /** They went while the run was stopped, so the attempt did not fail. */
  wasStopped: boolean;
}

/**
 * Follows what one task has changed up to its tick, so that it passes only with that work in the files. With no
 * guard, as for a task that is finished or replayed, it only repeats what was recorded.
 */
export class TaskWork {
  /** The user's folder as the task began to work there. */
  private start?: State;
  /** The present attempt's files, after the Coder. */
  private coded?: State;
  /** The last state of the present attempt that was recorded before this run was resumed. */
  private recorded?: State;
  private attempts = 0;
  private merges = 0;

  constructor(
    private readonly guard: WorkGuard | undefined,
    private readonly index: number,
  ) {}

  async beginInPlace(): Promise<void> {
    const recorded = recall<State>('files at start');
    this.start = recorded ?? (await this.guard?.look('idle'));
    if (this.start) note('files at start', this.start);
  }

  /** Fails with `CHANGES_TOO_LARGE` past the limit. */
  async afterCoder(): Promise<void> {
    this.recorded = undefined;
    this.coded = await this.mark(`files coded ${++this.attempts}`);
  }

  /** A check may rewrite the Coder's lines, as a formatter does. */
  async afterChecks(hasChecks: boolean): Promise<void> {
    const name = `files checked ${this.attempts}`;
    if (!scopeOf().worktree && (hasChecks || recall(name))) await this.mark(name);
  }

  /** A box that is open again may mean that its task's work has gone. */
  async beforePuttingBack(): Promise<void> {
    const { reason, worktree } = scopeOf();
    if (!reason && !worktree?.isFinished) await this.guard?.lookIfUnticked(worktree ? 'idle' : 'worked');
  }

  /** For an attempt that has passed its checks and its review. */
  findMissing(): Promise<Missing | undefined> {
    return this.decide(`work missing ${this.attempts}`, async (guard) => {
      const [{ coded, recorded }, place] = [this, this.place(guard)];
      if (!place || !coded) return undefined;
      const git = place.snapshots.git.runWithoutIndex;
      if (recorded && guard.start) {
        const [changes, files] = [await this.changesTo(guard, recorded), await readTree(git, guard.start)];
        const shares = await sharesLeft(
          git,
          changes.map((change) => ({ change, entry: files.get(change.path) })),
        );
        const gone = changes.filter((_, at) => (shares[at] as number) < MOST);
        const lost = gone.filter(({ path }) => files.has(path) || !isOnDisk(place.snapshots, path));
        if (lost.length > 0) return missing(lost, true);
      }
      // A check may delete a file that the Coder left lying about. Only a checkout or a stash takes back all edits.
      const changes = await this.changesTo(guard, coded);
      const edits = changes.some(({ before }) => before) ? changes.filter(({ before }) => before) : changes;
      const gone = await takenBack(place.snapshots, edits, coded.tree, await place.state());
      return gone.length > 0 && gone.length === edits.length ? missing(gone, false) : undefined;
    });
  }

  /** For a merge that has passed its checks. They have run in the worktree already, so they take nothing back. */
  findUnmerged({ from, to }: Change): Promise<Missing | undefined> {
    return this.decide(`merge missing ${++this.merges}`, async (guard) => {
      const { snapshots } = guard.project;
      const changes = await changesBetween(snapshots.git.runWithoutIndex, from, to);
      const gone = await takenBack(snapshots, changes, to, await guard.state({ protectsIgnored: false }));
      return gone.length > 0 ? missing(gone, false) : undefined;
    });
  }

  /** Has the guard look at what a task that failed in the user's folder did there. */
  async afterFailure(): Promise<void> {
    await this.guard?.lookAfterFailure('worked');
  }

  /** Has the guard look at what the task did, and watch over it from here on. */
  async beforeTick(merged: Change | undefined, isCommitDue: boolean): Promise<void> {
    const { guard, index } = this;
    const head = this.start?.head ?? guard?.history.last?.head ?? '';
    const now = await guard?.look('worked');
    const from = merged?.from ?? this.start?.tree;
    if (!guard || !now || !from) return;
    await guard.attempt(async () => {
      const all = await changesBetween(
        guard.project.snapshots.git.runWithoutIndex,
        from,
        merged?.to ?? now.tree,
      );
      const changes = all.filter(({ path }) => path !== guard.taskFile);
      guard.history.add({ task: { index, changes, head, isCommitDue } });
    });
  }

  /** Records the state of the user's folder under a name. That of a worktree is not needed again. */
  private async mark(name: string): Promise<State | undefined> {
    const { guard } = this;
    const recorded = recall<State>(name);
    if (recorded) return (this.recorded = note(name, recorded));
    const place = guard && this.place(guard);
    const state = await guard?.attempt(async () => {
      const now = await place?.state();
      if (!place || !now) return undefined;
      const disk = new Disk(place.snapshots.git.workTree);
      const written = (await this.changesTo(guard, now)).flatMap(({ path, after }) => (after ? path : []));
      refuseTooLarge(written, (path) => disk.size(path));
      return now;
    });
    return state && !scopeOf().worktree ? note(name, state) : state;
  }

  /** Only a finding is recorded. Work that was there can still go before a resume. */
  private async decide(
    name: string,
    find: (guard: WorkGuard) => Promise<Missing | undefined>,
  ): Promise<Missing | undefined> {
    const { guard } = this;
    const found = recall<Missing>(name) ?? (await guard?.attempt(() => find(guard)));
    return found && note(name, found);
  }

  /** Where the task works. A worktree whose merge is recorded has no files. */
  private place(
    guard: WorkGuard,
  ): { snapshots: Snapshots; start: string; state(): Promise<State> } | undefined {
    const { worktree } = scopeOf();
    if (!worktree) {
      const state = (): Promise<State> => guard.state({ protectsIgnored: false });
      return this.start && { snapshots: guard.project.snapshots, start: this.start.tree, state };
    }
    if (!(worktree instanceof Worktree && worktree.snapshots && worktree.start)) return undefined;
    const { snapshots, start } = worktree;
    return {
      snapshots,
      start,
      state: async () => ({ tree: await snapshots.take({ isConfirmed: false }), head: start }),
    };
  }

  /** What the task had changed by then. Wiping files that the user was told to restore is no part of that. */
  private async changesTo(guard: WorkGuard, { tree, head }: State): Promise<FileChange[]> {
    const place = this.place(guard);
    if (!place) return [];
    const git = place.snapshots.git.runWithoutIndex;
    const changes = (await changesBetween(git, place.start, tree)).filter(
      ({ path }) => path !== guard.taskFile,
    );
    const { offered } = guard.history;
    if (!changes.some(({ path }) => offered.has(path))) return changes;
    const committed = await readTree(git, head);
    return changes.filter(({ path, after }) => !offered.has(path) || after !== committed.get(path));
  }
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
    ({ path }) => later.get(path) || (later.has(path) && !isOnDisk(snapshots, path)),
  );
  if (changed.length === 0) return [];
  const committed = await readTree(git, now.head);
  return changed.filter(({ path, before }) => [before, committed.get(path)].includes(later.get(path)));
}

/** A file that git has come to ignore is on disk, though a resumed run's snapshots lack it. */
function isOnDisk({ git }: Snapshots, path: string): boolean {
  return new Disk(git.workTree).file(path) !== undefined;
}

function missing(changes: readonly FileChange[], wasStopped: boolean): Missing {
  const names = nameSome(changes.map(({ path }) => path));
  return {
    problem: `Its changes to ${names} are no longer in the files, as after a checkout, reset or stash.`,
    wasStopped,
  };
}
