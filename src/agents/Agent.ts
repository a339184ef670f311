import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { concatMap, map, type Observable, of } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import type { EventMetadata } from '../events/HarnessEvent';
import type { Access } from '../events/RunnerEvent';
import { FOLDER, isAmount, MODEL, SIGNAL, TEXT, TOOLS } from '../options/rules';
import { orElse, refuseUnlessOptions, type Rule, rule, validate } from '../options/validate';
import { call, callSettings } from '../runners/call';
import { template } from '../runners/template';
import { awaited } from '../scope/body';
import { agentRuns, requireScope } from '../scope/findScope';
import { narrate } from '../scope/publish';
import { currentScope } from '../scope/Scope';
import { lastFitting } from './lastFitting';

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
    const { schema, ...options } = readOptions(given);
    validateQuestion(this.name, prompt, options.access, schema);
    const reply$ = (text: string, more?: AskOptions): Observable<string> =>
      call(agentRuns.get(this), {
        ...options,
        ...more,
        access: options.access ?? 'read',
        agent: this.name,
        prompt: text,
      }).pipe(map(({ output }) => output));
    if (!schema) return reply$(prompt);

    const described = jsonSchemaOf(schema);
    if (typeof described?.type === 'string' && described.type !== 'object') {
      throw misuse(
        this.name,
        `a schema of type ${described.type}, but a reply is a JSON object. Make the value a field of one.`,
      );
    }
    const jsonSchema = described && JSON.stringify(described);
    const systemPrompt = replyForm({ systemPrompt: options.systemPrompt, jsonSchema });
    const attempt$ = (text: string, isLast: boolean): Observable<T> =>
      reply$(text, { systemPrompt, ...(isLast && { input: options.input ?? prompt }) }).pipe(
        concatMap((reply) =>
          lastFitting(reply, schema).pipe(
            concatMap((fit) => {
              if ('value' in fit) return of(fit.value);
              if (isLast) throw badReply(this.name, fit.problem, reply);
              return attempt$(askAgain({ prompt, reply: reply.slice(-4000), problem: fit.problem }), true);
            }),
          ),
        ),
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
    if (scope.run.get(callSettings).narrator !== 'off')
      narrate(scope, { agent: this.name, text }, { importance });
  }
}

/** A call's options, where a bare string is its session id. */
export function optionsOf<O extends CallOptions>(call: string | O | undefined): Partial<O> {
  return (typeof call === 'string' ? { sessionId: call } : (call ?? {})) as Partial<O>;
}

const OPTIONS: Partial<Record<keyof AskOptions, Rule>> = {
  signal: SIGNAL,
  model: MODEL,
  cwd: FOLDER,
  allowedTools: orElse(TOOLS, (value) => value === null || value === '' || isOtherCollection(value)),
  // What is left of an allowance can be below 0, and the runner then reports that the budget is reached.
  maxCostUsd: rule(
    'a number of dollars',
    (value) => value === null || isAmount(value) || (typeof value === 'number' && value < 0),
  ),
  systemPrompt: TEXT,
  input: orElse(TEXT, (value) => value === null),
};

/** Refuses the options of a call that would be misread, and gives the rest as runners expect them. */
function readOptions<T>(given: Partial<SchemaOptions<T>>): Partial<SchemaOptions<T>> {
  refuseUnlessOptions('a call', given, "{ model: 'opus' }");
  const options = { ...given, schema: given.schema };
  // With a schema it is only a part of the system prompt, and may be left out in any way.
  if (options.schema) options.systemPrompt ||= undefined;
  validate(options, OPTIONS);
  // Some runners take a limit that is text for no limit, and null for a limit of nothing.
  const limit = options.maxCostUsd ?? undefined;
  return { ...options, maxCostUsd: limit === undefined ? undefined : Number(limit) };
}

function isOtherCollection(value: unknown): boolean {
  return typeof value === 'object' && !Array.isArray(value) && Symbol.iterator in Object(value);
}

// Refused here, before a model is paid to find it out.
function validateQuestion(
  agent: string,
  prompt: unknown,
  access: Access = 'read',
  schema?: StandardSchemaV1,
): void {
  if (typeof prompt !== 'string') throw misuse(agent, `a prompt of type ${typeof prompt}. Give it text.`);
  if (!['none', 'read', 'edit', 'all'].includes(access)) {
    throw misuse(agent, `the access "${access}". Make it 'none', 'read', 'edit' or 'all'.`);
  }
  if (schema && !schema['~standard']) {
    throw misuse(agent, "a schema that is no Standard Schema. Give it one, such as zod's.");
  }
}

function misuse(agent: string, problem: string): HarnessError {
  return new HarnessError('INVALID_USAGE', `The ${agent} asks with ${problem}`);
}

// Not every schema can be told as JSON Schema: some libraries have no converter, and transforms throw.
function jsonSchemaOf(schema: StandardSchemaV1): Record<string, unknown> | undefined {
  try {
    const { jsonSchema } = (schema as StandardSchemaV1 & StandardJSONSchemaV1)['~standard'];
    return jsonSchema.input({ target: 'draft-2020-12' });
  } catch {
    return undefined;
  }
}

function badReply(agent: string, problem: string, reply: string): HarnessError {
  return new HarnessError(
    'AGENT_BAD_REPLY',
    `The ${agent} twice gave a reply that does not fit: ${problem}. The last one ended in ${JSON.stringify(reply.slice(-200))}. Show the expected JSON in the prompt, see that an agent harness of your own passes KO_SYSTEM_PROMPT on, or try another model.`,
  );
}
