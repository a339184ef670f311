import {
  catchError,
  concatMap,
  concatWith,
  connect,
  defer,
  finalize,
  firstValueFrom,
  fromEvent,
  map,
  merge,
  type MonoTypeOperatorFunction,
  type Observable,
  of,
  race,
  startWith,
  switchMap,
  takeUntil,
  tap,
  throwError,
  timer,
} from 'rxjs';
import { HarnessError } from '../../events/HarnessError';
import type { Access, RunnerEvent, Usage } from '../../events/RunnerEvent';
import { ANY, validateTimeLimits } from '../../options/rules';
import { isKeyed, refuse, refuseUnknown, type Rule, rule, validate } from '../../options/validate';
import { after, type TimeLimits } from '../../process/runProcess';
import { currentScope } from '../../scope/Scope';
import { usedSoFarKey } from '../callSettings';
import { type Failure, type Program, toTimeoutFailure } from '../failures';
import { addUsage, type AgentRequest, assertBudgetLeft, type Runner } from '../Runner';
import { chooseTools } from './chooseTools';
import { explainError } from './explainError';
import { loadSdk, type Model, type Settings, type StreamPart, type ToolSet } from './sdk';
import { StreamDecoder } from './StreamDecoder';

const SDK_SETTINGS = [
  'maxOutputTokens',
  'temperature',
  'topP',
  'topK',
  'presencePenalty',
  'frequencyPenalty',
  'stopSequences',
  'seed',
  'maxRetries',
  'headers',
  'providerOptions',
] as const;

/** Tools, limits, and the AI SDK's own settings for a model. */
export interface AiSdkRunnerOptions extends TimeLimits, Settings<(typeof SDK_SETTINGS)[number]> {
  /** Give a function if the tools need the call's `cwd`. Each call gets those that its access allows. */
  tools?: ToolSet | ((request: AgentRequest) => ToolSet | PromiseLike<ToolSet>);
  /** What each tool does to files, where its name does not say so as `readFile` and `writeFile` do. */
  toolAccess?: Readonly<Record<string, Access>>;
  /** How many times one call may ask the model. Default 50. */
  maxSteps?: number;
}

/** How long a stopped call waits for tools that ignore their abort signal. */
const TOOL_GRACE_MS = 5000;

const TOOL_SET = rule(
  "an object of the AI SDK's tools by name, or a function that gives one",
  (value) => isKeyed(value) && Object.values(value).every(isKeyed),
);
const OPTION_RULES: Record<string, Rule> = {
  ...Object.fromEntries([...SDK_SETTINGS, 'timeoutMs', 'idleTimeoutMs'].map((name) => [name, ANY])),
  tools: rule(TOOL_SET.expected, (value) => typeof value === 'function' || TOOL_SET.test(value)),
  toolAccess: rule(
    "an object that gives 'none', 'read', 'edit' or 'all' for a tool's name",
    (value) =>
      isKeyed(value) && Object.values(value).every((it) => /^(none|read|edit|all)$/.test(String(it))),
  ),
  maxSteps: rule('a whole number, 1 or more', (value) => Number.isInteger(value) && Number(value) >= 1),
};

/**
 * Runs each call on a model of the AI SDK, which you install yourself. A request's own `model` is not used, unless you
 * give a function that reads it.
 *
 * @example
 * Workflow.create(input, { runners: { reviewer: aiSdkRunner(openai('gpt-5'), { tools: readOnlyTools }) } });
 */
export function aiSdkRunner(
  model: Model | ((request: AgentRequest) => Model),
  options: AiSdkRunnerOptions = {},
): Runner {
  // A provider is a function too.
  if (typeof model !== 'function' || 'languageModel' in model) validateModel(model);
  validateTimeLimits(options);
  refuseUnknown(Object.keys(options), OPTION_RULES);
  validate(options, OPTION_RULES);
  return (request) =>
    defer(() => {
      assertBudgetLeft(request);
      return callModel(validateModel(typeof model === 'function' ? model(request) : model), request, options);
    });
}

// The SDK would send a call for a model that is only a name to Vercel's gateway.
function validateModel(model: unknown): Model {
  if (isKeyed(model) && typeof model.doStream === 'function') return model as Model;
  const expected =
    "a provider's model, such as openai('gpt-5'), or gateway('openai/gpt-5') for Vercel's gateway";
  return refuse('model', typeof model === 'string' ? model : typeof model, expected);
}

function callModel(
  model: Model,
  request: AgentRequest,
  options: AiSdkRunnerOptions,
): Observable<RunnerEvent> {
  const { tools, toolAccess, maxSteps = 50, timeoutMs, idleTimeoutMs, ...settings } = options;
  const program: Program = {
    name: `The AI SDK (${model.provider}, ${model.modelId})`,
    howToLogIn: 'Give the provider a valid API key',
  };
  const scope = currentScope();
  const decoder = new StreamDecoder(program, request.deltas);
  const stopping = new AbortController();
  const toolRuns: unknown[] = [];

  let usage: Usage | undefined;
  const count = ({ inputTokens, outputTokens }: Partial<Usage>): void => {
    if (inputTokens === undefined && outputTokens === undefined) return;
    const step = { inputTokens: inputTokens ?? 0, outputTokens: outputTokens ?? 0 };
    usage = addUsage(usage, step);
    scope?.set(usedSoFarKey, addUsage(scope.get(usedSoFarKey), step));
  };
  // Version 7 tells the usage before it runs the tools. Version 6 tells it only when the whole step has ended.
  let isCountedEarly = false;

  const start = async (): Promise<AsyncIterable<StreamPart>> => {
    const { streamText, stepCountIs } = await loadSdk();
    const allowed = await resolveTools(request, { tools, toolAccess });
    stopping.signal.throwIfAborted();
    return streamText({
      ...settings,
      model,
      system: request.systemPrompt,
      prompt: request.prompt,
      tools: allowed && trackTools(allowed, toolRuns, stopping.signal),
      stopWhen: stepCountIs(maxSteps),
      abortSignal: stopping.signal,
      onLanguageModelCallEnd(end) {
        isCountedEarly = true;
        count(end.usage);
      },
      // The error is in the stream too. By default the SDK would also print it.
      onError() {},
    }).fullStream;
  };
  const toCallError = ({ code, message, until }: Failure, cause?: unknown): HarnessError =>
    new HarnessError(code, message, { cause, until, usage });

  return defer(start).pipe(
    concatMap((parts) => parts),
    failWhenStopped(request.signal, options, (why) =>
      why === 'aborted'
        ? new HarnessError('ABORTED', 'The call was aborted.', { cause: request.signal.reason })
        : toCallError(toTimeoutFailure(why, program, { timeoutMs, idleTimeoutMs })),
    ),
    tap((part) => part.type === 'finish-step' && !isCountedEarly && count(part.usage)),
    concatMap((part) => decoder.decode(part)),
    concatWith(
      defer(() => {
        const outcome = decoder.conclude(maxSteps);
        if (outcome.kind === 'failure') throw toCallError(outcome);
        return of({ ...outcome, ...(usage && { usage }) });
      }),
    ),
    catchError((error: unknown) => {
      if (error instanceof HarnessError) throw Object.assign(error, usage && { usage });
      throw toCallError(explainError(error, program), error);
    }),
    finalize(() => {
      stopping.abort();
      // The next call must not share its files with a tool that is still at work.
      scope?.hold(waitForTools(toolRuns));
    }),
  );
}

async function resolveTools(
  request: AgentRequest,
  { tools = {}, toolAccess }: AiSdkRunnerOptions,
): Promise<ToolSet | undefined> {
  if (request.access === 'none') return undefined;
  const given = typeof tools === 'function' ? await tools(request) : tools;
  if (!TOOL_SET.test(given)) refuse('tools', given, TOOL_SET.expected);
  return chooseTools(request, given, toolAccess);
}

/** Wraps tools to add what each execution returns to `runs`, and to start none once the call has stopped. */
function trackTools(tools: ToolSet, runs: unknown[], signal: AbortSignal): ToolSet {
  const entries = Object.entries(tools).map(([name, tool]) => {
    const execute = (...args: unknown[]): unknown => {
      // Version 6 would still start it.
      signal.throwIfAborted();
      const run: unknown = Reflect.apply(tool.execute as () => unknown, tool, args);
      runs.push(run);
      return run;
    };
    return [name, tool.execute ? { ...tool, execute } : tool];
  });
  return Object.fromEntries(entries) as ToolSet;
}

async function waitForTools(runs: unknown[]): Promise<void> {
  // A tool that has itself stopped the call is in `runs` only once it has returned.
  await Promise.resolve();
  await firstValueFrom(race(Promise.allSettled(runs), timer(TOOL_GRACE_MS)));
}

/** Fails the stream when the signal aborts or a time limit passes, whether or not the provider reacts. */
function failWhenStopped<T>(
  signal: AbortSignal,
  { timeoutMs, idleTimeoutMs }: TimeLimits,
  toStopError: (why: 'aborted' | 'timeout' | 'idle') => Error,
): MonoTypeOperatorFunction<T> {
  return connect((parts$) => {
    const stopped$ = merge(
      (signal.aborted ? of(new Event('abort')) : fromEvent(signal, 'abort')).pipe(
        map(() => 'aborted' as const),
      ),
      after(timeoutMs, 'timeout'),
      parts$.pipe(
        startWith(undefined),
        switchMap(() => after(idleTimeoutMs, 'idle')),
      ),
    );
    return parts$.pipe(takeUntil(stopped$.pipe(concatMap((why) => throwError(() => toStopError(why))))));
  });
}
