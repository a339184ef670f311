import { defer, map, type Observable } from 'rxjs';
import { Monologue } from '../monologue/Monologue';
import { template } from '../runners/template';
import { awaited } from '../scope/body';
import { Agent, type CallOptions, toCallOptions } from './Agent';
import { isAtEnd, findJsonObjects } from './parseReply';
import { type TaskInput, formatTask } from './formatTask';

export interface CodingOptions extends CallOptions {
  /** Background, such as the task's phase and parent. */
  context?: string;
  /** Why the last attempt was not accepted. */
  feedback?: string;
}

export interface CodingResult {
  /** False when the Coder says that it could not do the task. True is only the Coder's claim. */
  success: boolean;
  summary: string;
}

const systemPrompt = template(__dirname, 'coder-system');
const prompt = template(__dirname, 'coder');

/** Does one task. It may edit files, but gets a shell only through `allowedTools` or `allowAll`. */
export class CodingAgent extends Agent {
  override readonly name: string = 'Coder';

  @Monologue()
  execute$(task: TaskInput, call?: string | CodingOptions): Observable<CodingResult> {
    const { context, feedback, ...options } = toCallOptions(call);
    return defer(() => {
      const input = formatTask(task);
      return this.ask$(prompt({ task: input, context, feedback }), {
        ...options,
        access: 'edit',
        systemPrompt: systemPrompt(),
        input: [input, context].filter(Boolean).join('\n'),
      });
    }).pipe(map(parseResult));
  }

  execute(task: TaskInput, call?: string | CodingOptions): Promise<CodingResult> {
    return awaited(this.execute$(task, call));
  }
}

function parseResult(reply: string): CodingResult {
  const last = findJsonObjects(reply).at(-1);
  const { success, summary } = (last?.value ?? {}) as Record<string, unknown>;
  // JSON in the middle of a reply is something that the Coder quotes, unless it has the exact form of a refusal.
  const isRefusal = success === false && typeof summary === 'string';
  if (!last || typeof success !== 'boolean' || !(isRefusal || isAtEnd(reply, last.end))) {
    return { success: true, summary: reply.trim() };
  }
  return { success, summary: typeof summary === 'string' ? summary : reply.trim() };
}
