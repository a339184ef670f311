import type { CodingAgent } from '../agents/CodingAgent';
import type { ReviewAgent } from '../agents/ReviewAgent';
import { codeOf, type ErrorCode, HarnessError, toError } from '../events/HarnessError';
import type { Context } from '../harness/Context';
import type { TaskBoard } from './TaskBoard';

export type CodingContext = Pick<
  Context<{ coder: typeof CodingAgent; reviewer: typeof ReviewAgent }>,
  'agents' | 'emit' | 'phase' | 'task'
>;

export interface AttemptOptions {
  /** How often a task that is not accepted goes back to the Coder. Default 2. */
  retries?: number;
  /** `false` takes the Coder's word. */
  review?: boolean;
}

/** What a task that passed completes with. */
export interface Passed {
  passed: true;
  attempts: number;
  summary: string;
}

// Any other error, such as a missing login or a changed recording, would only come back.
const WORTH_ANOTHER_TRY: readonly (ErrorCode | string)[] = [
  'AGENT_FAILED',
  'AGENT_NO_RESULT',
  'AGENT_TIMEOUT',
  'AGENT_IDLE',
  'AGENT_LINE_TOO_LONG',
  'AGENT_BAD_REPLY',
  'AGENT_OVERLOADED',
] satisfies ErrorCode[];

/** Codes and reviews one task until it passes, or fails with `TASK_FAILED`. */
export async function attemptTask(
  { agents, emit }: CodingContext,
  board: TaskBoard,
  index: number,
  { retries = 2, review = true }: AttemptOptions,
): Promise<Passed> {
  const task = board.tree.at(index);
  const context = board.tree.contextOf(index);
  let feedback: string | undefined;

  for (let attempt = 1; ; attempt++) {
    let problem: string;
    try {
      const { success, summary } = await agents.coder
        .execute(task, { context, feedback })
        .finally(() => board.putBack());
      const verdict =
        success && review
          ? await agents.reviewer.review(task, summary, { context }).finally(() => board.putBack())
          : { passed: success, feedback: summary };
      if (verdict.passed) return { passed: true, attempts: attempt, summary };
      feedback = problem = verdict.feedback || 'No reason was given.';
    } catch (error) {
      if (!WORTH_ANOTHER_TRY.includes(codeOf(error) ?? 'AGENT_FAILED')) throw error;
      problem = toError(error).message;
    }

    if (attempt > retries) {
      const tries = attempt === 1 ? '1 attempt' : `${attempt} attempts`;
      throw new HarnessError('TASK_FAILED', `${task.id} did not pass in ${tries}: ${problem}`);
    }
    emit('harness:status', {
      message: `${task.id} goes back to the Coder (attempt ${attempt + 1} of ${retries + 1}): ${problem}`,
      attempt: attempt + 1,
    });
  }
}
