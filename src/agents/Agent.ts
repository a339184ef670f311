import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { concatMap, map, type Observable, of } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import type { EventMetadata } from '../events/HarnessEvent';
import type { Access } from '../events/RunnerEvent';
import { FOLDER, isAmount, MODEL, RUNNER, SIGNAL, TEXT, TOOLS } from '../options/rules';
import { orElse, refuseUnlessOptions, type Rule, rule, validate } from '../options/validate';
import { call } from '../runners/call';
import { callSettingsKey } from '../runners/callSettings';
import type { Runner } from '../runners/Runner';
import { template } from '../runners/template';
import { awaited } from '../scope/body';
import { agentRuns, requireScope } from '../scope/findScope';
import { narrate } from '../scope/publish';
import { currentScope } from '../scope/Scope';
import { parseReply } from './parseReply';

/** What the caller of any agent may set for one call. */
export interface CallOptions {
  /** Labels the call's events, as `metadata.sessionId`. */
  sessionId?: string;
  signal?: AbortSignal;
  model?: string;
  /** Relative to the enclosing task's directory. */
  cwd?: string;
  allowedTools?: readonly string[];
  maxCostUsd?: number;
  /** Answers this call in place of the agent's or the run's runner. The run's `model` then does not apply. */
  runner?: Runner;
}

export interface AskOptions extends CallOptions {
  /** Default `'read'`. */
  access?: Access;
  systemPrompt?: string;
  /** What replay compares in place of the prompt, so that a template may change under a recording. */
  input?: string;
}

export interface SchemaOptions<T> extends AskOptions {
  /** Any Standard Schema, such as zod's. */
  schema: StandardSchemaV1<unknown, T>;
}

/** The option under which a conversation passes the function that makes each of its calls. @internal */
export const MAKE_CALL = Symbol('makeCall');

const askAgain = template(__dirname, 'ask-again');
const replyForm = template(__dirname, 'reply-form');

/**
 * The base of every agent. It needs no decorator and no constructor.
 *
 * @example
 * class Triager extends Agent {
 *   execute(report: string) {
 *     return this.ask(`How severe is this? ${report}`, { schema: z.object({ severity: z.number() }) });
 *   }
 * }
 */
export class Agent {
  /** The `agent` of its events. Default: the name of the class. */
  readonly name: string = this.constructor.name;

  constructor() {
    const run = currentScope()?.run;
    if (run) agentRuns.set(this, run);
  }

  /**
   * Calls the model on each subscription, and gives its reply: the text, or with a `schema` the last
   * JSON object in it that fits. A reply that does not fit is asked for once more, then fails.
   */
  ask$<T>(prompt: string, options: SchemaOptions<T>): Observable<T>;
  ask$(prompt: string, options?: AskOptions): Observable<string>;
  ask$<T>(prompt: string, given: Partial<SchemaOptions<T>> = {}): Observable<T | string> {
    const { schema, runner, [MAKE_CALL]: makeCall = call, ...options } = normalizeOptions(given);
    validateAsk(this.name, prompt, options.access, schema);
    const access = options.access ?? 'read';
    const reply$ = (text: string, more?: AskOptions): Observable<string> =>
      makeCall(
        agentRuns.get(this),
        { ...options, ...more, access, agent: this.name, prompt: text },
        { runner, caller: this },
      ).pipe(map(({ output }) => output));
    if (!schema) return reply$(prompt);

    const jsonSchema = toJsonSchema(schema);
    if (typeof jsonSchema?.type === 'string' && jsonSchema.type !== 'object') {
      const problem = `a schema of type ${jsonSchema.type}, but a reply is a JSON object. Make the value a field of one.`;
      throw usageError(this.name, problem);
    }
    const schemaText = jsonSchema && JSON.stringify(jsonSchema);
    const systemPrompt = replyForm({ systemPrompt: options.systemPrompt, jsonSchema: schemaText });
    const attempt$ = (text: string, isLast: boolean): Observable<T> =>
      reply$(text, { systemPrompt, ...(isLast && { input: options.input ?? prompt }) }).pipe(
        concatMap((reply) => parseReply(reply, schema)),
        concatMap((parsed) => {
          if ('value' in parsed) return of(parsed.value);
          const { problem, reply } = parsed;
          if (!isLast) return attempt$(askAgain({ prompt, reply: reply.slice(-4000), problem }), true);
          const message = `The ${this.name} twice gave a reply that does not fit: ${problem}. The last one ended in ${JSON.stringify(reply.slice(-200))}. Show the expected JSON in the prompt, see that an agent harness of your own passes KO_SYSTEM_PROMPT on, or try another model.`;
          throw new HarnessError('AGENT_BAD_REPLY', message);
        }),
      );
    return attempt$(prompt, false);
  }

  /** `ask$`, awaited. */
  ask<T>(prompt: string, options: SchemaOptions<T>): Promise<T>;
  ask(prompt: string, options?: AskOptions): Promise<string>;
  ask(prompt: string, options?: AskOptions): Promise<unknown> {
    return awaited(this.ask$(prompt, options));
  }

  /** Says something in the first person, with no model. */
  narrate(text: string, importance?: EventMetadata['importance']): void {
    const scope = requireScope(agentRuns.get(this));
    if (scope.run.get(callSettingsKey).narrator !== 'off')
      narrate(scope, { agent: this.name, text }, { importance });
  }
}

/** A call's options, where a bare string is its session id. */
export function toCallOptions<O extends CallOptions>(call: string | O | undefined): Partial<O> {
  return (typeof call === 'string' ? { sessionId: call } : (call ?? {})) as Partial<O>;
}

const OPTION_RULES: Partial<Record<keyof AskOptions, Rule>> = {
  signal: SIGNAL,
  model: MODEL,
  cwd: FOLDER,
  allowedTools: orElse(TOOLS, (value) => value === null || value === '' || isOtherCollection(value)),
  // What is left of an allowance can be below 0, and the runner then reports that the budget is reached.
  maxCostUsd: rule(
    'a number of dollars',
    (value) => value === null || isAmount(value) || (typeof value === 'number' && value < 0),
  ),
  runner: RUNNER,
  systemPrompt: TEXT,
  input: orElse(TEXT, (value) => value === null),
};

/** Refuses the options of a call that would be misread, and converts the rest to what runners expect. */
function normalizeOptions<T>(
  given: Partial<SchemaOptions<T>>,
): Partial<SchemaOptions<T>> & { [MAKE_CALL]?: typeof call } {
  refuseUnlessOptions('a call', given, "{ model: 'opus' }");
  const options = { ...given, schema: given.schema };
  // With a schema, the given system prompt is only one part of the whole, so any falsy value means none.
  if (options.schema) options.systemPrompt ||= undefined;
  validate(options, OPTION_RULES);
  // Some runners take a limit that is text for no limit, and null for a limit of nothing.
  const limit = options.maxCostUsd ?? undefined;
  return { ...options, maxCostUsd: limit === undefined ? undefined : Number(limit) };
}

function isOtherCollection(value: unknown): boolean {
  return typeof value === 'object' && !Array.isArray(value) && Symbol.iterator in Object(value);
}

// Fails before a call is paid for.
function validateAsk(agent: string, prompt: unknown, access = 'read', schema?: StandardSchemaV1): void {
  if (typeof prompt !== 'string') throw usageError(agent, `a prompt of type ${typeof prompt}. Give it text.`);
  if (!['none', 'read', 'edit', 'all'].includes(access)) {
    throw usageError(agent, `the access "${access}". Make it 'none', 'read', 'edit' or 'all'.`);
  }
  if (schema && !schema['~standard']) {
    throw usageError(agent, "a schema that is no Standard Schema. Give it one, such as zod's.");
  }
}

function usageError(agent: string, problem: string): HarnessError {
  return new HarnessError('INVALID_USAGE', `The ${agent} asks with ${problem}`);
}

// Not every schema converts to JSON Schema: some libraries have no converter, and transforms throw.
function toJsonSchema(schema: StandardSchemaV1): Record<string, unknown> | undefined {
  try {
    const { jsonSchema } = (schema as StandardSchemaV1 & StandardJSONSchemaV1)['~standard'];
    return jsonSchema.input({ target: 'draft-2020-12' });
  } catch {
    return undefined;
  }
}
