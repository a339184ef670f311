import type { CodingResult } from '../agents/CodingAgent';
import { codeOf, HarnessError, toError } from '../events/HarnessError';
import { kindOf } from '../runners/failures';
import { awaited } from '../scope/body';
import { status } from '../scope/publish';
import { memo } from '../steps/Memo';
import { check$ } from '../workspace/check';
import type { CodingContext, CodingInput } from './CodingInput';
import type { TaskWork } from './guard/TaskWork';
import type { TaskBoard } from './TaskBoard';

/** What a task that passed completes with. */
export interface Passed {
  passed: true;
  attempts: number;
  summary: string;
}

/** The attempts at one task. Options are remembered as they are used, since a resume may change them. */
export class Attempts {
  /** What the Coder is told of its last attempt. */
  feedback?: string;
  private count = 1;
  private last: number;

  constructor(
    private readonly context: CodingContext,
    private readonly board: TaskBoard,
    private readonly index: number,
    private readonly work: TaskWork,
    private readonly options: CodingInput,
  ) {
    this.last = this.allowance;
  }

  /** Codes, checks and reviews until the task passes, or fails with `TASK_FAILED`. */
  async untilPassed(): Promise<Passed> {
    const guarded = <T>(call: Promise<T>): Promise<T> =>
      call.finally(async () => {
        await this.work.beforePuttingBack();
        this.board.putBack(this.index);
      });
    const { coder, reviewer } = this.context.agents;
    const task = this.board.tree.at(this.index);
    const context = [this.options.background, this.board.tree.contextOf(this.index)]
      .filter(Boolean)
      .join('\n');

    const code = async (): Promise<CodingResult> => {
      const result = unchecked ?? (await coder.execute(task, { context, feedback: this.feedback }));
      unchecked = undefined;
      await this.work.afterCoder();
      return result;
    };

    /** Work that the user has rewritten since it passed. */
    let unchecked: CodingResult | undefined;
    for (;;) {
      let problem: string | undefined;
      try {
        const result = await guarded(code());
        const { success, summary } = result;
        problem = success ? await guarded(this.firstFailedCheck()) : summary;
        if (problem === undefined) await this.work.afterChecks(Boolean(this.options.checks?.length));
        if (problem === undefined && (await memo<boolean>('review').run(() => this.options.review ?? true))) {
          const { passed, feedback } = await guarded(reviewer.review(task, summary, { context }));
          if (!passed) problem = feedback;
        }
        const missing = problem === undefined ? await this.work.findMissing() : undefined;
        if (missing?.redo) {
          if (missing.redo === 'checking') unchecked = result;
          else this.feedback = missing.problem;
          status(
            `${missing.problem} ${task.id} is ${unchecked ? 'checked and reviewed' : 'done'} again, with no retry used.`,
          );
          continue;
        }
        problem ??= missing?.problem;
        if (problem === undefined) return { passed: true, attempts: this.count, summary };
        this.feedback = problem ||= 'No reason was given.';
      } catch (error) {
        const cause = codeOf(error) ?? 'AGENT_FAILED';
        // The runner waits overload out, so it gets here only from a recording in which it used a retry.
        if (kindOf(cause) !== 'task' && cause !== 'AGENT_OVERLOADED') throw error;
        problem = toError(error).message;
      }
      await this.useRetry(problem);
    }
  }

  /** Runs the checks in order, and tells of the first that fails. */
  async firstFailedCheck(): Promise<string | undefined> {
    const { checks = [], timeoutMs } = this.options;
    for (const command of await memo<readonly string[]>('checks').run(() => checks)) {
      const { passed, output } = await awaited(check$(command, { timeoutMs }));
      if (!passed) return `The check \`${command}\` failed:\n${output}`;
    }
    return undefined;
  }

  /** Fails with `TASK_FAILED` when none is left. */
  async useRetry(problem: string): Promise<void> {
    const { id } = this.board.tree.at(this.index);
    const last = await memo<number>('attempts').run(() => this.last);
    if (this.count >= last) {
      const tries = this.count === 1 ? '1 attempt' : `${this.count} attempts`;
      throw new HarnessError('TASK_FAILED', `${id} did not pass in ${tries}: ${problem}`);
    }
    this.announce(`${id} goes back to the Coder (attempt ${this.count + 1} of ${last}): ${problem}`);
  }

  /** Gives a task that has failed as many attempts again. */
  renew(): void {
    this.last = this.count + this.allowance;
    this.announce(
      `${this.board.tree.at(this.index).id} failed before the run was resumed, and is tried again.`,
    );
  }

  private get allowance(): number {
    return (this.options.retries ?? 2) + 1;
  }

  private announce(message: string): void {
    this.context.emit('harness:status', { message, attempt: ++this.count });
  }
}
