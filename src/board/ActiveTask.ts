import { codeOf } from '../events/HarnessError';
import { requireScope } from '../scope/findScope';
import { memo } from '../steps/Memo';
import type { SharedWorktrees } from '../workspace/WorktreeOptions';
import { PendingCommit } from '../workspace/PendingCommit';
import type { CodingInput } from './CodingInput';
import { formatCommitMessage } from './commitMessage';
import { TaskWork } from './guard/TaskWork';
import type { WorkGuard } from './guard/WorkGuard';
import type { Install } from './Install';
import type { LiveList } from './LiveList';
import type { Rejection } from './TaskBoard';
import type { Group } from './TaskTree';
import type { Ticks } from './Ticks';

/** How a task is done. It is recorded as the task begins, so a resume cannot change it. */
export interface TaskMode {
  /** In a worktree, and not in the user's folder. */
  isolated: boolean;
  commit: boolean;
  /** Set if it stands for several tasks. */
  group?: Group;
}

/** What the tasks of one list share. */
export interface Shared {
  input: CodingInput;
  ticks: Ticks;
  list: LiveList;
  install: Install;
  worktrees: SharedWorktrees;
  guard?: WorkGuard;
  /** The ignored files that worktrees get. */
  copy: readonly string[];
  /** How often the run has ended with a failed task, and been resumed. */
  round: number;
  /** The run began in a release that knew no dependencies, people's tasks, tests first or setting aside. */
  isLegacy: boolean;
}

/** One task of a run, with its tick and its commit. Make it in the task's scope. */
export class ActiveTask {
  readonly scope = requireScope();
  readonly id: string;
  readonly work: TaskWork;
  commit?: PendingCommit;
  /** A resume only repeats recorded events up to the task's next tick, and perhaps makes its commit. */
  isRepeat: boolean;

  constructor(
    readonly shared: Shared,
    readonly index: number,
    readonly mode: TaskMode,
  ) {
    this.id = shared.ticks.tree.at(index).id;
    this.isRepeat = shared.ticks.isTickReused(index);
    this.work = new TaskWork(() => this.guard, index);
    this.startCommit();
  }

  get guard(): WorkGuard | undefined {
    return this.isRepeat ? undefined : this.shared.guard;
  }

  /** Forgets the changes that were added to the commit so far. */
  startCommit(): void {
    if (this.mode.commit) this.commit = new PendingCommit();
  }

  async addToCommit<T>(change: () => T | Promise<T>, only?: readonly string[]): Promise<T> {
    const { work } = this;
    const start = (): T | Promise<T> => {
      work.quietSince = undefined;
      return change();
    };
    return this.commit ? this.commit.during(start, { only, quietSince: () => work.quietSince }) : start();
  }

  async assertCanCommit(): Promise<void> {
    if (this.commit && !this.isRepeat) await PendingCommit.assertReady();
  }

  /** If a pre-commit hook refuses, it opens the box again and returns why. */
  async tickAndCommit(): Promise<Rejection | undefined> {
    const { ticks, list, input, guard } = this.shared;
    const { id, index } = this;
    const paths = ticks.findPaths(index);
    await this.addToCommit(() => ticks.tick(index), paths);
    const words = list.wordsOf(index);
    const members = this.mode.group && words.details.match(/^- .*/gm)?.join('\n');
    const message = [formatCommitMessage({ id, ...words }, input.commitMessage), members]
      .filter(Boolean)
      .join('\n\n');
    const refusal = await this.commit?.make(message, { returnsRefusal: true });
    if (refusal === undefined) return void (await guard?.recordCommit(index));

    await this.addToCommit(() => ticks.untick(index), paths);
    this.isRepeat = ticks.isTickReused(index);
    return { problem: `The pre-commit hook refused the commit:\n${refusal}` };
  }

  /** For a task that is out of attempts. A failure from an earlier round is only being repeated by a resume. */
  async hasFailedInThisRound(): Promise<boolean> {
    const { round } = this.shared;
    return (await memo<number>('failed in').run(() => round)) === round;
  }

  /** Tells beforehand that `hasFailedInThisRound` will be false, and the task will get new attempts. */
  isFailureRepeated(error: unknown): boolean {
    if (codeOf(error) !== 'TASK_FAILED' || this.scope.closed) return false;
    const round = this.scope.enter(() => memo<number>('failed in').recorded);
    return round !== undefined && round !== this.shared.round;
  }

  /** A box that is open again is a sign of lost work, which the guard must see first. */
  async restoreBoxes(timing: 'afterTask' | 'whileIdle'): Promise<void> {
    await this.guard?.inspectIfUnticked(timing);
    this.shared.ticks.restoreBoxes();
  }
}
