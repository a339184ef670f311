import { relative } from 'node:path';
import { formatDiff } from '../agents/formatDiff';
import { codeOf, toError } from '../events/HarnessError';
import { formatPaths, toLatin1 } from '../git/gitPaths';
import type { Change } from '../git/trees';
import { template } from '../runners/template';
import { memo } from '../steps/Memo';
import { despiteCancel, isCancelled } from '../workspace/afterCancel';
import { inWorktree, settleRecordedMerges, type WorktreeContext } from '../workspace/inWorktree';
import { amendMerge } from '../workspace/mergeBack';
import { Project } from '../workspace/Project';
import type { WorktreeOptions } from '../workspace/WorktreeOptions';
import { Attempts, type Passed } from './Attempts';
import type { ActiveTask } from './ActiveTask';
import { CHANGES_GONE, SetAside } from './SetAside';
import type { Rejection, TaskSteps } from './TaskBoard';

/** In bytes. It must fit in the Coder's feedback. */
const MAX_EARLIER_DIFF = 28_000;

const conflictPrompt = template(__dirname, 'conflict');

/** Undoes a merge. Only a failed check is taken as a reason to start afresh: otherwise the work is given back. */
class MergeRejected extends Error {
  constructor(
    readonly rejection: Rejection,
    readonly by: 'checks' | 'rewording' | 'hook',
  ) {
    super(rejection.problem);
  }
}

/** Does a task in a worktree, and merges it. Once it has passed there too, a cancel stops neither its tick nor its commit. */
export async function doInWorktree(task: ActiveTask, steps: TaskSteps): Promise<Passed> {
  const { scope, work, shared } = task;
  const { input, install } = shared;
  const attempts = new Attempts(task, steps);
  const aside = new SetAside(task);
  /** The patch of the last worktree that failed. */
  let saved: string | undefined;
  let refusal: Rejection | undefined;
  let earlierDiff: string | undefined;

  const options: WorktreeOptions<unknown> = {
    setup: input.setup,
    timeoutMs: input.timeoutMs,
    copy: shared.copy,
    exclude: [...shared.ticks.paths].map((path) => relative(scope.run.cwd, path)),
    shared: shared.worktrees,
    quietSince: () => work.quietSince,
    async onConflict(patch) {
      const format = (): string | undefined => (patch ? formatDiff(patch, MAX_EARLIER_DIFF).diff : undefined);
      earlierDiff = await memo<string | undefined>('earlier diff').run(format);
    },
    wasAccepted: () => task.isRepeat,
    onSaved: (path) => (saved = path),
    isTakenUp: (error) =>
      error instanceof MergeRejected ? error.by !== 'checks' : task.isFailureRepeated(error),
    async beforeMerge(quietSince) {
      await task.guard?.inspect('whileIdle', { quietSince });
      await task.assertCanCommit();
    },
    verify,
    async confirm(merged) {
      const missing = await work.findUnmerged(merged);
      if (missing) throw new MergeRejected({ problem: missing.problem }, 'checks');
      const rewording = attempts.findRewording();
      if (rewording) throw new MergeRejected(rewording, 'rewording');
    },
    onMerged: tickAndCommit,
  };

  try {
    return await doInRounds();
  } finally {
    if (isCancelled(scope)) {
      await settleRecordedMerges(scope.reason as Error, options);
      await despiteCancel(() => task.restoreBoxes('whileIdle'));
    }
  }

  async function doInRounds(): Promise<Passed> {
    for (;;) {
      try {
        return await untilMerged();
      } catch (error) {
        if (codeOf(error) !== 'TASK_FAILED') throw error;
        await aside.keep(input.keepGoing && !shared.isLegacy ? saved : undefined);
        if (await task.hasFailedInThisRound()) throw error;
        attempts.retries.renew();
      }
    }
  }

  async function untilMerged(): Promise<Passed> {
    for (;;) {
      try {
        saved = refusal = undefined;
        task.startCommit();
        return await inWorktree(attempt, options);
      } catch (error) {
        if (!(error instanceof MergeRejected)) throw error;
        const { rejection, by } = error;
        install.afterUndo();
        attempts.feedback = rejection.problem;
        if (by !== 'checks') await aside.keep(saved);
        // A hook's refusal has used its retry already.
        if (by === 'checks' || (by === 'rewording' && !attempts.isRedoFree()))
          await attempts.retries.use(rejection);
      }
    }
  }

  async function attempt({ conflicts }: WorktreeContext): Promise<Passed> {
    if (conflicts)
      attempts.feedback = conflictPrompt({ files: formatPaths(conflicts.map(toLatin1)), diff: earlierDiff });
    else if (!(await aside.giveBack())) attempts.feedback &&= `${CHANGES_GONE}\n${attempts.feedback}`;
    return attempts.untilPassed();
  }

  async function verify(): Promise<void> {
    if (refusal) throw new MergeRejected(refusal, 'hook');
    install.afterMerge();
    const rejection = await attempts.check();
    if (!rejection) return;
    const problem = `It passed alone, but not once it was merged. ${rejection.problem}`;
    throw new MergeRejected({ ...rejection, problem }, 'checks');
  }

  async function tickAndCommit(merged: Change): Promise<Change | undefined> {
    task.commit?.add(merged);
    await work.beforeTick(task.mode.commit, merged);
    await task.assertCanCommit();
    const refused = await task.tickAndCommit();
    if (!refused) return undefined;
    const next = await attempts.retries.useAfterRefusal(refused).catch((error: unknown) => {
      // The merge stays in the files, so no other may follow it.
      throw (Project.current().commitFailure = toError(error));
    });
    if (next === 'recheck') return merged;
    refusal = refused;
    return amendMerge(merged);
  }
}
