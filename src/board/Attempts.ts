import type { CodingResult } from '../agents/CodingAgent';
import { codeOf, isCancelByCommand, toError } from '../events/HarnessError';
import { failureKind } from '../runners/failures';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import { enclosingWorktreeKey } from '../steps/files';
import { memo } from '../steps/Memo';
import { sourceRecordingKey } from '../steps/Recording';
import { peekStepId } from '../steps/stepIds';
import { isCancelled } from '../workspace/afterCancel';
import type { ActiveTask } from './ActiveTask';
import { Retries } from './Retries';
import type { Attempt, Rejection, TaskSteps } from './TaskBoard';

export interface Passed {
  passed: true;
  attempts: number;
  summary: string;
}

const REWORDED =
  'The words of the task changed during the last attempt. Do it as it reads now, and do not edit the task list.';

/** The attempts at one task. */
export class Attempts {
  readonly retries: Retries;
  /** Tells the Coder why its last attempt was rejected. */
  feedback?: string;
  /** Tells the Coder that its last attempt came to no verdict. */
  private interruption?: string;
  private result?: CodingResult;
  /** The first step of the next attempt, where the work is there already. */
  private skipsTo?: 'checks and review' | 'checks';
  private wasReworded = false;

  constructor(
    private readonly task: ActiveTask,
    private readonly steps: TaskSteps,
  ) {
    this.retries = new Retries(task);
  }

  /** Codes, checks and reviews until the task passes. Fails with `TASK_FAILED` when the retries run out. */
  async untilPassed(): Promise<Passed> {
    for (;;) {
      let rejection: Rejection | 'redo' | undefined;
      const { skipsTo } = this;
      this.skipsTo = this.task.work.quietSince = undefined;
      try {
        const result = await this.thenRestoreBoxes(this.code(skipsTo && this.result));
        rejection = (await this.judge(result, skipsTo !== 'checks')) ?? (await this.confirm());
        if (!rejection) return { passed: true, attempts: this.retries.count, summary: result.summary };
        if (rejection === 'redo') continue;
        this.feedback = rejection.problem ||= 'No reason was given.';
      } catch (error) {
        const code = codeOf(error) ?? 'AGENT_FAILED';
        // A resume is repeating the call that a cancel stopped. Trying again uses no retry.
        if (isRepeatedCancel(error)) continue;
        // The runner waits out an overload, so that code comes only from a recording in which it used a retry.
        if (failureKind(code) !== 'task' && code !== 'AGENT_OVERLOADED') throw error;
        rejection = { problem: toError(error).message };
        this.interruption = `The last attempt was cut short, and may have left its work half done: ${rejection.problem}`;
      }
      await this.retries.use(rejection);
    }
  }

  /** Runs the checks. A failure that a missing install could explain gets a setup first. */
  async check(): Promise<Rejection | undefined> {
    let rejection = await this.steps.check();
    if (rejection) {
      const setup = await this.task.shared.install.renew(this.task.isRepeat);
      if (setup?.passed) rejection = await this.steps.check();
      else if (setup) return { problem: `${rejection.problem}\nThe setup failed too:\n${setup.output}` };
    }
    return rejection?.isTolerated ? undefined : rejection;
  }

  /** Makes the next attempt run only the checks, on work that had passed. */
  recheckNext(): void {
    this.skipsTo = 'checks';
  }

  /** Words that no agent has seen must not be ticked. */
  findRewording(): Rejection | undefined {
    const { shared, index, isRepeat } = this.task;
    const isLive = !isRepeat && requireScope().get(enclosingWorktreeKey)?.hasFiles !== false;
    const step = memo<true | undefined>('reworded');
    return (
      step.runSync(() => (isLive && shared.list.isReworded(index)) || undefined) && { problem: REWORDED }
    );
  }

  /** The first rewording costs no retry. Later ones do, as an agent may edit its task each time. */
  isRedoFree(): boolean {
    const isFirst = !this.wasReworded;
    this.wasReworded = true;
    if (isFirst)
      status(`${this.task.id} was reworded while it ran, so it is done again, with no retry used.`);
    return isFirst;
  }

  private async code(earlier?: CodingResult): Promise<CodingResult> {
    const { shared, index, work } = this.task;
    if (!earlier) {
      const isRepeat = isCodingRecorded() || work.isNextCodingRecorded;
      shared.list.readAgain(index, isRepeat);
      const feedback = [this.interruption, this.feedback].filter(Boolean).join('\n\n') || undefined;
      const changedFiles =
        !isRepeat && (feedback || work.isResumed) ? await work.listChangedFiles() : undefined;
      const model = shared.input.escalateModel;
      const escalation = model && this.retries.isLast ? { model } : {};
      this.result = await this.steps.code({ ...this.describe(), feedback, changedFiles, ...escalation });
      this.interruption = undefined;
    }
    await work.afterCoder();
    return this.result as CodingResult;
  }

  private async judge(
    { success, summary }: CodingResult,
    isReviewed: boolean,
  ): Promise<Rejection | undefined> {
    const { work } = this.task;
    if (!success) return { problem: summary };
    const nextCheck = peekStepId(requireScope(), 'check');
    const rejection = await this.thenRestoreBoxes(this.check());
    if (rejection) return rejection;
    await work.afterChecks(peekStepId(requireScope(), 'check') !== nextCheck);
    if (!isReviewed) return undefined;
    return this.thenRestoreBoxes(
      this.steps.review({ ...this.describe(), summary, readDiff: () => work.readDiff() }),
    );
  }

  /** An attempt that has passed counts only while its work and its words are still there. */
  private async confirm(): Promise<Rejection | 'redo' | undefined> {
    const { id, work } = this.task;
    const missing = await work.findMissing();
    if (missing?.redo) {
      if (missing.redo === 'checking') this.skipsTo = 'checks and review';
      else this.feedback = missing.problem;
      status(
        `${missing.problem} ${id} is ${this.skipsTo ? 'checked and reviewed' : 'done'} again, with no retry used.`,
      );
      return 'redo';
    }
    if (missing) return { problem: missing.problem };
    const rewording = this.findRewording();
    if (rewording) this.feedback = rewording.problem;
    if (rewording) return this.isRedoFree() ? 'redo' : rewording;
    if (await work.isUnchanged()) status(`${id} passed, but no file changed.`, { importance: 'critical' });
    return undefined;
  }

  private describe(): Attempt {
    const { shared, index } = this.task;
    const { description, details, phase, parents } = shared.list.wordsOf(index);
    return {
      task: { ...shared.ticks.tree.at(index), description, details, phase },
      context: [shared.input.background, phase && `Phase: ${phase}`, parents].filter(Boolean).join('\n'),
      notes: shared.list.findNotes(index),
    };
  }

  /** Agents and checks can edit the task file, but only the workflow may tick. */
  private thenRestoreBoxes<T>(step: Promise<T>): Promise<T> {
    return step.finally(async () => {
      // The stopped program may still be writing, so the boxes are restored later.
      if (isCancelled(requireScope())) return;
      await this.task.work.beforeRestoringBoxes();
      if (!this.task.isRepeat) this.task.shared.ticks.restoreBoxes();
    });
  }
}

/** Whether the recording has a step that followed this attempt's Coder, and so holds only for the words of that time. */
function isCodingRecorded(): boolean {
  return (['checks', 'check', 'attempts'] as const).some((name) => memo(name).action === 'reuse');
}

function isRepeatedCancel(error: unknown): boolean {
  const { reason, run } = requireScope();
  return !reason && run.get(sourceRecordingKey) !== undefined && isCancelByCommand(error);
}
