import { defer, map, type Observable } from 'rxjs';
import { Monologue } from '../monologue/Monologue';
import { template } from '../runners/template';
import { awaited } from '../scope/body';
import { Agent, type CallOptions, optionsOf } from './Agent';
import { endsAt, jsonObjects } from './jsonObjects';
import { type TaskInput, taskText } from './taskText';

export interface CodingOptions extends CallOptions {
  /** Background, such as the task's phase and parent. */
  context?: string;
  /** Why the last attempt was not accepted. */
  feedback?: string;
}

export interface CodingResult {
  /** False when the Coder says that it could not do the task. True is only its word. */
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
    const { context, feedback, ...options } = optionsOf(call);
    return defer(() => {
      const input = taskText(task);
      return this.ask$(prompt({ task: input, context, feedback }), {
        ...options,
        access: 'edit',
        systemPrompt: systemPrompt(),
        input: [input, context].filter(Boolean).join('\n'),
      });
    }).pipe(map(resultOf));
  }

  execute(task: TaskInput, call?: string | CodingOptions): Promise<CodingResult> {
    return awaited(this.execute$(task, call));
  }
}

function resultOf(reply: string): CodingResult {
  const last = jsonObjects(reply).at(-1);
  const { success, summary } = (last?.value ?? {}) as Record<string, unknown>;
  // JSON in the middle of a reply is something that the Coder quotes, unless it is the very form of a refusal.
  const isRefusal = success === false && typeof summary === 'string';
  if (!last || typeof success !== 'boolean' || !(isRefusal || endsAt(reply, last.end))) {
    return { success: true, summary: reply.trim() };
  }
  return { success, summary: typeof summary === 'string' ? summary : reply.trim() };
}
