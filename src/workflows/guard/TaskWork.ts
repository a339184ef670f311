import { type Change, changesBetween } from '../../git/trees';
import { requireScope } from '../../scope/findScope';
import { enclosingWorktreeKey } from '../../steps/files';
import { memo, type Memo } from '../../steps/Memo';
import { Worktree } from '../../workspace/Worktree';
import type { State } from './History';
import { type Missing, TaskFolder } from './TaskFolder';
import type { WorkGuard } from './WorkGuard';

/**
 * Snapshots one task's files after each step, so that the task passes only while its work is still there. With no
 * guard, as for a task that is finished or replayed, it only repeats what was recorded.
 */
export class TaskWork {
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
    private readonly guard: WorkGuard | undefined,
    private readonly index: number,
  ) {}

  async beginInPlace(): Promise<void> {
    this.start = await memo<State | undefined>('files at start').run(() => this.guard?.inspect('whileIdle'));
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
    return memo<Missing | undefined>('work missing', this.attempts).run(() => guard?.unlessGitFails(find));
  }

  /** `findMissing`, for a merge that has passed its checks. */
  findUnmerged({ from, to }: Change): Promise<Missing | undefined> {
    const { guard } = this;
    const step = memo<Missing | undefined>('merge missing', ++this.merges);
    return step.run(() => guard?.unlessGitFails(() => new TaskFolder(guard, from).findGoneSinceMerge(to)));
  }

  /** Adds the task's changes to the guard's history, so that the guard protects them from here on. */
  async beforeTick(isCommitDue: boolean, merged?: Change): Promise<void> {
    const { guard, index } = this;
    const head = this.start?.head ?? guard?.history.last?.head ?? '';
    const now = await guard?.inspect('afterTask');
    const from = merged?.from ?? this.start?.tree;
    if (!guard || !now || !from) return;
    await guard.unlessGitFails(async () => {
      const git = guard.project.snapshots.git.runWithoutIndex;
      const all = await changesBetween(git, from, merged?.to ?? now.tree);
      const changes = all.filter(({ path }) => path !== guard.taskFile);
      guard.history.add({ task: { index, changes, head, isCommitDue } });
    });
  }

  /** A worktree's state is not recorded, since a resume makes a new worktree. */
  private async recordState(step: Memo<State | undefined>): Promise<State | undefined> {
    const takeState = async (): Promise<State | undefined> => {
      const folder = this.findFolder();
      return folder && this.guard?.unlessGitFails(() => folder.takeStateWithinLimit());
    };
    if (requireScope().get(enclosingWorktreeKey)) return takeState();
    this.beforeResume = step.recorded ?? this.beforeResume;
    return step.run(takeState);
  }

  /** There is none without a guard, or in a worktree whose merge is recorded, which has no files. */
  private findFolder(): TaskFolder | undefined {
    if (!this.guard) return undefined;
    const worktree = requireScope().get(enclosingWorktreeKey);
    if (!worktree) return this.start && new TaskFolder(this.guard, this.start.tree);
    if (!(worktree instanceof Worktree && worktree.snapshots && worktree.start)) return undefined;
    return new TaskFolder(this.guard, worktree.start, worktree.snapshots);
  }
}
