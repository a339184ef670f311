import { codeOf } from '../events/HarnessError';
import { requireScope } from '../scope/findScope';
import { memo } from '../steps/Memo';
import {
  despiteCancel,
  hasLeftovers,
  isCancelled,
  recordLeftovers,
  stopIfCancelled,
} from '../workspace/afterCancel';
import { inWorktree, settleRecordedMerges, type WorktreeOptions } from '../workspace/inWorktree';
import { PendingCommit } from '../workspace/PendingCommit';
import { Attempts, type Passed } from './Attempts';
import type { CodingContext, CodingInput } from './CodingInput';
import { TaskWork } from './guard/TaskWork';
import type { WorkGuard } from './guard/WorkGuard';
import type { TaskBoard } from './TaskBoard';

/** How a task is done. It is recorded as the task begins, so a resume cannot change it. */
export interface TaskMode {
  /** In a worktree, and not in the user's folder. */
  isolated: boolean;
  commit: boolean;
}

interface PlannedTask extends TaskMode {
  board: TaskBoard;
  guard?: WorkGuard;
  index: number;
  /** How often the run has ended with a failed task, and been resumed. */
  round: number;
}

const CHANGES_GONE = 'Its changes are not in these files, so start from what you see.';

class FailedAfterMerge extends Error {}

/** Takes one task from its first attempt to its tick and its commit. Once it has passed, a cancel stops neither. */
export async function doTask(
  context: CodingContext,
  task: PlannedTask,
  input: CodingInput,
): Promise<Passed | undefined> {
  const { board, index, round } = task;
  const scope = requireScope();
  const { id, description } = board.tree.at(index);
  // Such a task only repeats its recorded events, and perhaps makes its commit.
  const isRepeat = board.wasTickedBeforeResume(index);
  const guard = isRepeat ? undefined : task.guard;
  const work = new TaskWork(guard, index);
  const attempts = new Attempts(context, board, index, work, input);
  const commit = task.commit ? new PendingCommit() : undefined;

  if (!task.isolated) await work.beginInPlace();
  try {
    return await doInRounds();
  } finally {
    if (task.isolated && isCancelled(scope)) {
      await settleRecordedMerges(scope.reason as Error, worktreeOptions());
      await despiteCancel(() => restoreBoxes('whileIdle'));
    }
  }

  async function doInRounds(): Promise<Passed | undefined> {
    for (;;) {
      try {
        return await (task.isolated ? doInWorktree() : despiteCancel(doInPlace));
      } catch (error) {
        // A failure from an earlier round is only being repeated by a resume, which then tries the task again.
        if (codeOf(error) !== 'TASK_FAILED' || (await memo('failed in').run(() => round)) === round)
          throw error;
        attempts.renew();
        if (task.isolated) attempts.feedback &&= `${CHANGES_GONE}\n${attempts.feedback}`;
      }
    }
  }

  async function doInPlace(): Promise<Passed | undefined> {
    const passed = await addToCommit(async () => {
      try {
        await assertCanCommit();
        const result = await scope.enter(() => attempts.untilPassed());
        await work.beforeTick(task.commit);
        await assertCanCommit();
        if (!board.isTickRecorded(index)) stopIfCancelled(scope);
        return result;
      } catch (error) {
        if (codeOf(error) === 'TASK_FAILED' ? !isCancelled(scope) : !hasLeftovers(scope)) throw error;
        // Only recorded steps were being repeated, and the recorded run got as far as the tick.
        if (board.isTickRecorded(index)) return undefined;
        await recordLeftovers();
        await restoreBoxes('afterTask');
        throw error;
      }
    }).catch(async (error: unknown) => {
      await guard?.inspectAfterFailure('afterTask');
      throw error;
    });
    await tickAndCommit();
    return passed;
  }

  async function doInWorktree(): Promise<Passed> {
    const attempt = ({ conflicts }: { conflicts?: string[] }): Promise<Passed> => {
      if (conflicts) attempts.feedback = undefined;
      return attempts.untilPassed();
    };
    for (;;) {
      try {
        return await inWorktree(attempt, worktreeOptions());
      } catch (error) {
        if (!(error instanceof FailedAfterMerge)) throw error;
        attempts.feedback = `${CHANGES_GONE}\n${error.message}`;
        await attempts.useRetry(error.message);
      }
    }
  }

  function worktreeOptions(): WorktreeOptions<unknown> {
    return {
      setup: input.setup,
      timeoutMs: input.timeoutMs,
      exclude: [input.tasksPath],
      wasAccepted: isRepeat,
      async beforeMerge() {
        await guard?.inspect('whileIdle');
        await assertCanCommit();
      },
      async verify() {
        const problem = await attempts.findFailedCheck();
        if (problem) throw new FailedAfterMerge(`It passed alone, but not once it was merged. ${problem}`);
      },
      async confirm(merged) {
        const missing = await work.findUnmerged(merged);
        if (missing) throw new FailedAfterMerge(missing.problem);
      },
      async onMerged(merged) {
        commit?.add(merged);
        await work.beforeTick(task.commit, merged);
        await assertCanCommit();
        await tickAndCommit();
      },
    };
  }

  /** A box that is open again is a sign of lost work, which the guard must see first. */
  async function restoreBoxes(timing: 'afterTask' | 'whileIdle'): Promise<void> {
    await guard?.inspectIfUnticked(timing);
    board.restoreBoxes();
  }

  async function tickAndCommit(): Promise<void> {
    await addToCommit(() => board.tick(index), board.path);
    await commit?.make(formatCommitMessage(`${id} ${description}`));
    await task.guard?.recordCommit(index);
  }

  async function addToCommit<T>(change: () => T | Promise<T>, onlyPath?: string): Promise<T> {
    return commit ? commit.during(change, onlyPath) : change();
  }

  async function assertCanCommit(): Promise<void> {
    if (commit && !isRepeat) await PendingCommit.assertReady();
  }
}

function formatCommitMessage(text: string): string {
  const characters = [...text];
  return characters.length > 72 ? `${characters.slice(0, 71).join('')}…\n\n${text}` : text;
}
