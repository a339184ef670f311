import { codeOf } from '../events/HarnessError';
import { memo } from '../steps/Memo';
import {
  despiteCancel,
  hasLeftovers,
  isCancelled,
  recordLeftovers,
  stopIfCancelled,
} from '../workspace/afterCancel';
import { Attempts, type Passed } from './Attempts';
import type { ActiveTask } from './ActiveTask';
import { RunStoppingFailure } from './Retries';
import { CHANGES_GONE, SetAside } from './SetAside';
import { SkippedWork } from './SkippedWork';
import type { TaskSteps } from './TaskBoard';

/** Does a task in the user's folder. Once it has passed, a cancel stops neither its tick nor its commit. */
export async function doInPlace(
  task: ActiveTask,
  steps: TaskSteps,
  hasBegun: boolean,
): Promise<Passed | undefined> {
  const { scope, index, work, shared } = task;
  const { ticks, input } = shared;
  const attempts = new Attempts(task, steps);
  const aside = new SetAside(task);
  const skipped = new SkippedWork(task);
  let isSkipped = false;

  // An earlier release took no snapshot before the task's work.
  const followChanges = (): Promise<void> =>
    work.followChanges(shared.guard, ticks, !(hasBegun && shared.isLegacy));
  return despiteCancel(async () => {
    if (!ticks.isDone(index)) await skipped.giveBack();
    await work.beginInPlace();
    if (!ticks.isDone(index)) await followChanges();
    try {
      return await doInRounds();
    } catch (error) {
      await work.leave();
      if (isSkipped) await skipped.takeOut();
      throw error;
    }
  });

  async function doInRounds(): Promise<Passed | undefined> {
    for (;;) {
      try {
        return await untilCommitted();
      } catch (error) {
        if (codeOf(error) !== 'TASK_FAILED' || (await task.hasFailedInThisRound())) throw error;
        attempts.retries.renew();
      }
    }
  }

  async function untilCommitted(): Promise<Passed | undefined> {
    for (;;) {
      const passed = await task.addToCommit(untilPassed).catch(async (error: unknown) => {
        await task.guard?.inspectAfterFailure('afterTask');
        throw error;
      });
      const refusal = await task.tickAndCommit();
      if (!refusal) return passed;
      if (!ticks.isDone(index)) await followChanges();
      attempts.feedback = refusal.problem;
      const next = await attempts.retries.useAfterRefusal(refusal);
      if (next === 'recheck' && (await isWorkStillThere())) attempts.recheckNext();
    }
  }

  async function untilPassed(): Promise<Passed | undefined> {
    try {
      await task.assertCanCommit();
      if (aside.hasWork && !(await aside.giveBack()))
        attempts.feedback = [CHANGES_GONE, attempts.feedback].join('\n');
      const result = await scope.enter(() => attempts.untilPassed());
      await work.beforeTick(task.mode.commit);
      await task.assertCanCommit();
      if (!ticks.isTickRecorded(index)) stopIfCancelled(scope);
      return result;
    } catch (error) {
      work.quietSince = undefined;
      const hasFailed = codeOf(error) === 'TASK_FAILED';
      if (hasFailed && !isCancelled(scope)) await aside.takeOut(willOthersFollow(error));
      if (hasFailed ? !isCancelled(scope) : !hasLeftovers(scope)) throw error;
      // Only recorded steps were being repeated, and the recorded run got as far as the tick.
      if (ticks.isTickRecorded(index)) return undefined;
      await recordLeftovers();
      await task.restoreBoxes('afterTask');
      isSkipped = true;
      throw error;
    }
  }

  function willOthersFollow(failure: unknown): boolean {
    return (
      input.keepGoing === true && !task.isFailureRepeated(failure) && !(failure instanceof RunStoppingFailure)
    );
  }

  /** The user may have rewritten the work to please the hook. Only work that was reverted needs the Coder. */
  function isWorkStillThere(): Promise<boolean> {
    return memo<boolean>('recheck').run(async () => {
      const missing = await work.lookForMissing();
      if (missing && missing.redo !== 'checking') attempts.feedback = missing.problem;
      return !missing || missing.redo === 'checking';
    });
  }
}
