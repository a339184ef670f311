import { noop } from 'rxjs';
import { type Change, changesBetween } from '../../git/trees';
import { requireScope } from '../../scope/findScope';
import { enclosingWorktreeKey } from '../../steps/files';
import { memo, type Memo } from '../../steps/Memo';
import { Worktree } from '../../workspace/Worktree';
import type { Ticks } from '../Ticks';
import type { State } from './History';
import { OwnChanges } from './OwnChanges';
import { type Missing, TaskFolder } from './TaskFolder';
import type { WorkGuard } from './WorkGuard';

/**
 * Snapshots one task's files after each step, so that the task passes only while its work is still there. With no
 * guard, as for a task that is finished or replayed, it only repeats what was recorded.
 */
export class TaskWork {
  /** Only for a task in the user's folder. */
  own?: OwnChanges;
  /** Set while only the board has run since that time, and has changed no file. One snapshot then serves it. */
  quietSince?: number;
  /** The user's folder as the task began to work there. */
  private start?: State;
  /** The present attempt's files after the Coder, and after the checks. */
  private coded?: State;
  private checked?: State;
  /** The later of those two that was recorded before this run was resumed. */
  private beforeResume?: State;
  private attempts = 0;
  private merges = 0;

  constructor(
    private readonly findGuard: () => WorkGuard | undefined,
    private readonly index: number,
  ) {}

  /** An earlier run has worked on the task in the user's folder. */
  get isResumed(): boolean {
    return this.own?.isResumed ?? false;
  }

  /** Whether the recording has the files that the next attempt's Coder leaves. */
  get isNextCodingRecorded(): boolean {
    return memo('files coded', this.attempts + 1).action === 'reuse';
  }

  private get guard(): WorkGuard | undefined {
    return this.findGuard();
  }

  async beginInPlace(): Promise<void> {
    // The task's changes may have to be taken out again, which no snapshot but a confirmed one may decide.
    this.quietSince = performance.now();
    const inspect = (): Promise<State | undefined> | undefined =>
      this.guard?.inspect('whileIdle', { isConfirmed: true });
    this.start = await memo<State | undefined>('files at start').run(inspect);
  }

  /** Starts to tell the task's changes from those of others. `isStartKnown` says that `start` precedes all its work. */
  async followChanges(
    guard: WorkGuard | undefined,
    { tree, scope }: Ticks,
    isStartKnown: boolean,
  ): Promise<void> {
    if (!guard || this.own) return;
    const own = (this.own = new OwnChanges(guard, scope, tree.keyOf(this.index)));
    await guard.unlessGitFails(() => own.begin(isStartKnown ? this.start?.tree : undefined));
  }

  /** For a task that ends in the user's folder without its tick. Whatever changes from here on is not its work. */
  async leave(): Promise<void> {
    // A run that is stopping, or whose disk is full, can record nothing more.
    if (!requireScope().reason) await this.own?.leave().catch(noop);
  }

  listChangedFiles(): Promise<string[] | undefined> {
    return this.askAboutChanges((folder) => folder.listChangedFiles());
  }

  /** For an attempt that has passed its checks. */
  readDiff(): Promise<string | undefined> {
    return this.askAboutChanges((folder) => folder.readDiff(this.beforeResume ? undefined : this.checked));
  }

  /** For an attempt that has passed. */
  isUnchanged(): Promise<true | undefined> {
    const list = (folder: TaskFolder): Promise<string[]> =>
      folder.listChangedFiles(this.beforeResume ? undefined : this.checked);
    return memo<true | undefined>('unchanged').run(
      async () => (await this.askAboutChanges(list))?.length === 0 || undefined,
    );
  }

  async afterCoder(): Promise<void> {
    this.beforeResume = undefined;
    this.coded = await this.recordState(memo('files coded', ++this.attempts));
  }

  /** A check may rewrite the Coder's lines, as a formatter does. */
  async afterChecks(hasChecks: boolean): Promise<void> {
    const step = memo<State | undefined>('files checked', this.attempts);
    this.checked = hasChecks || step.recorded ? await this.recordState(step) : this.coded;
  }

  /** Restoring the boxes would hide that one is open again, which is a sign of lost work. */
  async beforeRestoringBoxes(): Promise<void> {
    const scope = requireScope();
    const worktree = scope.get(enclosingWorktreeKey);
    if (!scope.reason && worktree?.hasFiles !== false)
      await this.guard?.inspectIfUnticked(worktree ? 'whileIdle' : 'afterTask');
  }

  /** For an attempt that has passed. Finding nothing is not recorded, since work can still go before a resume. */
  findMissing(): Promise<Missing | undefined> {
    this.quietSince = performance.now();
    return memo<Missing | undefined>('work missing', this.attempts).run(() => this.lookForMissing());
  }

  /** `findMissing`, with no record. */
  async lookForMissing(): Promise<Missing | undefined> {
    const { guard, coded, checked, beforeResume } = this;
    const find = async (): Promise<Missing | undefined> => {
      const folder = this.findFolder();
      if (!folder || !coded || !checked) return undefined;
      return (
        (beforeResume && guard?.start && (await folder.findGoneWhileStopped(beforeResume, guard.start))) ??
        (await folder.findGoneInChecks(coded, checked)) ??
        (await folder.findGoneInReview(checked))
      );
    };
    return guard?.unlessGitFails(find);
  }

  /** `findMissing`, for a merge that has passed its checks. */
  findUnmerged({ from, to }: Change): Promise<Missing | undefined> {
    const { guard } = this;
    const step = memo<Missing | undefined>('merge missing', ++this.merges);
    this.quietSince = performance.now();
    return step.run(() => guard?.unlessGitFails(() => new TaskFolder(guard, from).findGoneSinceMerge(to)));
  }

  /** Adds the task's changes to the guard's history, so that the guard protects them from here on. */
  async beforeTick(isCommitDue: boolean, merged?: Change): Promise<void> {
    const { guard, index } = this;
    const head = this.start?.head ?? guard?.history.last?.head ?? '';
    const now = await guard?.inspect('afterTask', { quietSince: this.quietSince });
    const from = merged?.from ?? this.own?.base ?? this.start?.tree;
    if (!guard || !now || !from) return;
    await guard.unlessGitFails(async () => {
      const git = guard.project.snapshots.git.runWithoutIndex;
      const all = await changesBetween(git, from, merged?.to ?? now.tree);
      const changes = all.filter(({ path }) => !guard.taskFiles.has(path));
      guard.history.add({ task: { index, changes, head, isCommitDue } });
    });
  }

  /** A worktree's state is not recorded, since a resume makes a new worktree. */
  private async recordState(step: Memo<State | undefined>): Promise<State | undefined> {
    const takeState = async (): Promise<State | undefined> => {
      const folder = this.findFolder();
      const state = folder && (await this.guard?.unlessGitFails(() => folder.takeStateWithinLimit()));
      if (state) this.own?.see(state.tree);
      return state;
    };
    if (requireScope().get(enclosingWorktreeKey)) return takeState();
    this.beforeResume = step.recorded ?? this.beforeResume;
    return step.run(takeState);
  }

  /** What agents are told is no reason to fail a task, so the answer is undefined where git has none. */
  private async askAboutChanges<T>(ask: (folder: TaskFolder) => Promise<T>): Promise<T | undefined> {
    const folder = this.findFolder(this.own?.base ?? '');
    return folder && ask(folder).catch(() => undefined);
  }

  /**
   * There is none without a guard, or in a worktree whose merge is recorded, which has no files. A state from before a
   * resume lacks what others have changed since, so it is compared with the start of that time.
   */
  private findFolder(
    base = (!this.beforeResume && this.own?.base) || this.start?.tree,
  ): TaskFolder | undefined {
    if (!this.guard) return undefined;
    const worktree = requireScope().get(enclosingWorktreeKey);
    if (!worktree) return base ? new TaskFolder(this.guard, base, this.quietSince) : undefined;
    if (!(worktree instanceof Worktree && worktree.snapshots && worktree.start)) return undefined;
    return new TaskFolder(this.guard, worktree.start, this.quietSince, worktree.snapshots);
  }
}
