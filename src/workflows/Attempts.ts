import type { CodingResult } from '../agents/CodingAgent';
import { codeOf, HarnessError, isCancelByCommand, toError } from '../events/HarnessError';
import { failureKind } from '../runners/failures';
import { awaited } from '../scope/body';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import { memo } from '../steps/Memo';
import { sourceRecordingKey } from '../steps/Recording';
import type { ParsedTask } from '../tasks/ParsedTask';
import { isCancelled } from '../workspace/afterCancel';
import { check$ } from '../workspace/check';
import type { CodingContext, CodingInput } from './CodingInput';
import type { TaskWork } from './guard/TaskWork';
import type { TaskBoard } from './TaskBoard';

export interface Passed {
  passed: true;
  attempts: number;
  summary: string;
}

/** The attempts at one task. Each option is recorded as it is used, because a resume may change the options. */
export class Attempts {
  /** Tells the Coder why its last attempt was rejected. */
  feedback?: string;
  private count = 1;
  private maxAttempts: number;
  /** Set when the user has rewritten work that had passed: the next attempt skips the Coder. */
  private resultToRecheck?: CodingResult;
  private readonly task: ParsedTask;
  private readonly background: string;

  constructor(
    private readonly context: CodingContext,
    private readonly board: TaskBoard,
    private readonly index: number,
    private readonly work: TaskWork,
    private readonly input: CodingInput,
  ) {
    this.maxAttempts = this.attemptsPerRound;
    this.task = board.tree.at(index);
    this.background = [input.background, board.tree.describeContext(index)].filter(Boolean).join('\n');
  }

  /** Codes, checks and reviews until the task passes. Fails with `TASK_FAILED` when the retries run out. */
  async untilPassed(): Promise<Passed> {
    for (;;) {
      let problem: string | undefined;
      try {
        const result = await this.thenRestoreBoxes(this.code());
        problem = await this.checkAndReview(result);
        const missing = problem === undefined ? await this.work.findMissing() : undefined;
        if (missing?.redo) {
          if (missing.redo === 'checking') this.resultToRecheck = result;
          else this.feedback = missing.problem;
          const redone = this.resultToRecheck ? 'checked and reviewed' : 'done';
          status(`${missing.problem} ${this.task.id} is ${redone} again, with no retry used.`);
          continue;
        }
        problem ??= missing?.problem;
        if (problem === undefined) return { passed: true, attempts: this.count, summary: result.summary };
        this.feedback = problem ||= 'No reason was given.';
      } catch (error) {
        const code = codeOf(error) ?? 'AGENT_FAILED';
        // A resume is repeating the call that a cancel stopped. Trying again uses no retry.
        if (isRepeatedCancel(error)) continue;
        // The runner waits out an overload, so that code comes only from a recording in which it used a retry.
        if (failureKind(code) !== 'task' && code !== 'AGENT_OVERLOADED') throw error;
        problem = toError(error).message;
      }
      await this.useRetry(problem);
    }
  }

  async findFailedCheck(): Promise<string | undefined> {
    const { checks = [], timeoutMs } = this.input;
    for (const command of await memo<readonly string[]>('checks').run(() => checks)) {
      const { passed, output } = await awaited(check$(command, { timeoutMs }));
      if (!passed) return `The check \`${command}\` failed:\n${output}`;
    }
    return undefined;
  }

  async useRetry(problem: string): Promise<void> {
    const { id } = this.task;
    const max = await memo<number>('attempts').run(() => this.maxAttempts);
    if (this.count >= max) {
      const used = this.count === 1 ? '1 attempt' : `${this.count} attempts`;
      throw new HarnessError('TASK_FAILED', `${id} did not pass in ${used}: ${problem}`);
    }
    this.startNext(`${id} goes back to the Coder (attempt ${this.count + 1} of ${max}): ${problem}`);
  }

  /** Gives a task that failed before a resume a full set of new attempts. */
  renew(): void {
    this.maxAttempts = this.count + this.attemptsPerRound;
    this.startNext(`${this.task.id} failed before the run was resumed, and is tried again.`);
  }

  private async code(): Promise<CodingResult> {
    const options = { context: this.background, feedback: this.feedback };
    const result = this.resultToRecheck ?? (await this.context.agents.coder.execute(this.task, options));
    this.resultToRecheck = undefined;
    await this.work.afterCoder();
    return result;
  }

  /** Returns the reason to reject the Coder's work, if there is one. */
  private async checkAndReview({ success, summary }: CodingResult): Promise<string | undefined> {
    const problem = success ? await this.thenRestoreBoxes(this.findFailedCheck()) : summary;
    if (problem !== undefined) return problem;
    await this.work.afterChecks(Boolean(this.input.checks?.length));
    if (!(await memo<boolean>('review').run(() => this.input.review ?? true))) return undefined;
    const review = this.context.agents.reviewer.review(this.task, summary, { context: this.background });
    const { passed, feedback } = await this.thenRestoreBoxes(review);
    return passed ? undefined : feedback;
  }

  /** Agents and checks can edit the task file, but only the workflow may tick. */
  private thenRestoreBoxes<T>(step: Promise<T>): Promise<T> {
    return step.finally(async () => {
      // The stopped program may still be writing, so `doTask` restores them later.
      if (isCancelled(requireScope())) return;
      await this.work.beforeRestoringBoxes();
      if (!this.board.wasTickedBeforeResume(this.index)) this.board.restoreBoxes();
    });
  }

  private get attemptsPerRound(): number {
    return (this.input.retries ?? 2) + 1;
  }

  private startNext(message: string): void {
    this.context.emit('harness:status', { message, attempt: ++this.count });
  }
}

function isRepeatedCancel(error: unknown): boolean {
  const { reason, run } = requireScope();
  return !reason && run.get(sourceRecordingKey) !== undefined && isCancelByCommand(error);
}
