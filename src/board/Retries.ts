import { HarnessError } from '../events/HarnessError';
import { status } from '../scope/publish';
import { memo } from '../steps/Memo';
import type { ActiveTask } from './ActiveTask';
import type { Rejection } from './TaskBoard';

/** A task is out of attempts, and later tasks would fail in the same way. A resume gives the task new attempts. */
export class RunStoppingFailure extends HarnessError {}

/** Counts the attempts at one task. The limit is recorded as it is used, because a resume may change it. */
export class Retries {
  /** The number of the present attempt. */
  count = 1;
  private maxAttempts: number;

  constructor(private readonly task: ActiveTask) {
    this.maxAttempts = this.attemptsPerRound;
  }

  /** Whether a rejection of the present attempt would fail the task. */
  get isLast(): boolean {
    return this.count >= (memo<number>('attempts').recorded ?? this.maxAttempts);
  }

  /** Starts the next attempt, or fails with `TASK_FAILED`. */
  async use({ problem, stopsRun }: Rejection): Promise<void> {
    if (await this.tryUse(problem)) return;
    const Failure = stopsRun && !this.task.shared.isLegacy ? RunStoppingFailure : HarnessError;
    throw new Failure('TASK_FAILED', `${this.task.id} did not pass in ${this.describeUsed()}: ${problem}`);
  }

  /**
   * `use`, after a hook has refused the commit. With no retry left it fails with `COMMIT_FAILED`. A resume goes on from
   * there with new attempts, and checks the work again before it calls an agent.
   */
  async useAfterRefusal({ problem }: Rejection): Promise<'code' | 'recheck'> {
    if (await this.tryUse(problem)) return 'code';
    if (await this.task.hasFailedInThisRound()) {
      const message = `${this.task.id} could not be committed in ${this.describeUsed()}. ${problem}\nThe changes are in your files: put that right, then resume.`;
      throw new RunStoppingFailure('COMMIT_FAILED', message);
    }
    this.maxAttempts = this.count + this.attemptsPerRound + 1;
    this.startNext(`${this.task.id} is checked and committed again.`);
    return 'recheck';
  }

  /** Gives a task that failed before a resume a full set of new attempts. */
  renew(): void {
    this.maxAttempts = this.count + this.attemptsPerRound;
    this.startNext(`${this.task.id} failed before the run was resumed, and is tried again.`);
  }

  private async tryUse(problem: string): Promise<boolean> {
    const max = await memo<number>('attempts').run(() => this.maxAttempts);
    if (this.count >= max) return false;
    this.startNext(
      `${this.task.id} goes back to the Coder (attempt ${this.count + 1} of ${max}): ${problem}`,
    );
    return true;
  }

  private get attemptsPerRound(): number {
    return (this.task.shared.input.retries ?? 2) + 1;
  }

  private describeUsed(): string {
    return this.count === 1 ? '1 attempt' : `${this.count} attempts`;
  }

  private startNext(message: string): void {
    status(message, { attempt: ++this.count });
  }
}
