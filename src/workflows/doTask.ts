import { codeOf } from '../events/HarnessError';
import type { Change } from '../git/trees';
import { memo } from '../steps/Memo';
import { inWorktree, type WorktreeOptions } from '../workspace/inWorktree';
import { PendingCommit } from '../workspace/PendingCommit';
import { Attempts, type Passed } from './Attempts';
import type { CodingContext, CodingInput } from './CodingInput';
import { TaskWork } from './guard/TaskWork';
import type { WorkGuard } from './guard/WorkGuard';
import type { TaskBoard } from './TaskBoard';

/** How a task is done. It is recorded as the task begins, and holds for it in a resumed run. */
export interface TaskMode {
  isolated: boolean;
  commit: boolean;
}

export interface Job extends TaskMode {
  board: TaskBoard;
  guard?: WorkGuard;
  index: number;
  /** How often the run has ended with a failed task, and been resumed. */
  round: number;
}

type Merging = Pick<WorktreeOptions<Passed>, 'beforeMerge' | 'confirm' | 'onMerged'>;

/** Takes one task from its first attempt to its tick and its commit. */
export async function doTask(context: CodingContext, job: Job, input: CodingInput): Promise<Passed> {
  const { board, index, round } = job;
  const { id, description } = board.tree.at(index);
  // A task that was finished before a resume only repeats its events, and perhaps makes its commit.
  const guard = board.isFinished(index) ? undefined : job.guard;
  const work = new TaskWork(guard, index);
  const attempts = new Attempts(context, board, index, work, input);
  const commit = job.commit ? new PendingCommit() : undefined;
  const committed = async <T>(work: () => T | Promise<T>, only?: string): Promise<T> =>
    commit ? commit.during(work, only) : work();

  const checkCommit = async (): Promise<void> => {
    if (commit && !board.isFinished(index)) await PendingCommit.checkReady();
  };
  const beforeTick = async (merged?: Change): Promise<void> => {
    await work.beforeTick(merged, job.commit);
    await checkCommit();
  };
  const finish = async (): Promise<void> => {
    await committed(() => board.tick(index), board.path);
    await commit?.make(commitMessage(`${id} ${description}`));
    await job.guard?.recordCommit(index);
  };
  const inPlace = async (): Promise<Passed> => {
    const passed = await committed(async () => {
      await checkCommit();
      const result = await attempts.untilPassed();
      await beforeTick();
      return result;
    }).catch(async (error: unknown) => {
      await guard?.lookAfterFailure('worked');
      throw error;
    });
    await finish();
    return passed;
  };
  const merging: Merging = {
    async beforeMerge() {
      await guard?.look('idle');
      await checkCommit();
    },
    async confirm(merged) {
      const missing = await work.findUnmerged(merged);
      if (missing) throw new FailedOnceMerged(missing.problem);
    },
    async onMerged(merged) {
      commit?.add(merged);
      await beforeTick(merged);
      await finish();
    },
  };

  if (!job.isolated) await work.beginInPlace();
  for (;;) {
    try {
      return await (job.isolated ? isolated(attempts, input, merging) : inPlace());
    } catch (error) {
      if (codeOf(error) !== 'TASK_FAILED' || (await memo('failed in').run(() => round)) === round)
        throw error;
      attempts.renew();
      if (job.isolated) attempts.feedback &&= `${GONE}\n${attempts.feedback}`;
    }
  }
}

const GONE = 'Its changes are not in these files, so start from what you see.';

class FailedOnceMerged extends Error {}

async function isolated(
  attempts: Attempts,
  { setup, timeoutMs, tasksPath }: CodingInput,
  merging: Merging,
): Promise<Passed> {
  const verify = async (): Promise<void> => {
    const problem = await attempts.firstFailedCheck();
    if (problem) throw new FailedOnceMerged(`It passed alone, but not once it was merged. ${problem}`);
  };
  const body = ({ conflicts }: { conflicts?: string[] }): Promise<Passed> => {
    if (conflicts) attempts.feedback = undefined;
    return attempts.untilPassed();
  };

  for (;;) {
    try {
      return await inWorktree(body, { setup, timeoutMs, exclude: [tasksPath], verify, ...merging });
    } catch (error) {
      if (!(error instanceof FailedOnceMerged)) throw error;
      attempts.feedback = `${GONE}\n${error.message}`;
      await attempts.useRetry(error.message);
    }
  }
}

function commitMessage(text: string): string {
  const characters = [...text];
  return characters.length > 72 ? `${characters.slice(0, 71).join('')}…\n\n${text}` : text;
}
