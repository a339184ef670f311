import { defer, type Observable } from 'rxjs';
import { Monologue } from '../monologue/Monologue';
import { template } from '../runners/template';
import { awaited } from '../scope/body';
import { Agent, type CallOptions, toCallOptions } from './Agent';
import { defineSchema } from './parseReply';
import { type TaskInput, formatTask } from './formatTask';

export interface ReviewOptions extends CallOptions {
  /** Background, such as the task's phase and parent. */
  context?: string;
}

export interface ReviewResult {
  passed: boolean;
  feedback: string;
}

/** A script's reply is all that it printed, so only the end is taken as its summary. */
const MAX_SUMMARY = 20_000;

const systemPrompt = template(__dirname, 'reviewer-system');
const prompt = template(__dirname, 'reviewer');

export const verdictSchema = defineSchema<ReviewResult>(
  '{"passed": true or false, "feedback": "…"}',
  ({ passed, feedback }) => {
    const text = typeof feedback === 'string' ? feedback : feedback ? JSON.stringify(feedback) : '';
    return typeof passed === 'boolean' ? { passed, feedback: text } : undefined;
  },
);

/** Reads the files and says whether a task is done. A reply with no clear verdict is never a pass. */
export class ReviewAgent extends Agent {
  override readonly name: string = 'Reviewer';

  @Monologue()
  review$(task: TaskInput, summary?: string, call?: string | ReviewOptions): Observable<ReviewResult> {
    const { context, ...options } = toCallOptions(call);
    return defer(() => {
      const input = formatTask(task);
      return this.ask$(prompt({ task: input, summary: summary?.slice(-MAX_SUMMARY), context }), {
        ...options,
        access: 'read',
        schema: verdictSchema,
        systemPrompt: systemPrompt(),
        input: [input, summary].filter(Boolean).join('\n'),
      });
    });
  }

  review(task: TaskInput, summary?: string, call?: string | ReviewOptions): Promise<ReviewResult> {
    return awaited(this.review$(task, summary, call));
  }

  /** `review`, under the name that `wrapAgent` calls. */
  execute(task: TaskInput, summary?: string, call?: string | ReviewOptions): Promise<ReviewResult> {
    return this.review(task, summary, call);
  }
}
