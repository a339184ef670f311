import { from, fromEvent, merge, Observable, Subject } from 'rxjs';
import { HarnessError, toError } from '../../events/HarnessError';
import type { RunnerEvent, SessionEnd } from '../../events/RunnerEvent';
import { validateTimeLimits } from '../../options/rules';
import { currentConfinement } from '../../process/confinement';
import type { ProcessExit } from '../../process/runProcess';
import { currentScope } from '../../scope/Scope';
import { concludeCall } from '../concludeCall';
import { AgentOutput } from '../decoders/AgentOutput';
import { CLAUDE, ClaudeDecoder } from '../decoders/ClaudeDecoder';
import type { Progress } from '../decoders/Decoder';
import { asMessage, type Message } from '../decoders/Message';
import { type AgentRequest, assertBudgetLeft, assertFolderExists, type Runner, toNeeds } from '../Runner';
import { ownUsage, SessionLost, withSessionFallback } from '../sessions';
import { steering } from '../steering';
import { type CallLimits, timeToStop } from '../timeToStop';
import { loadSdk } from './loadSdk';
import { lockServers } from './lockServers';
import { SdkProcess } from './SdkProcess';
import { streamPrompt } from './streamPrompt';
import { type Hook, type QueryOptions, sessionToContinue, toQueryOptions } from './toQueryOptions';

// This package builds without the SDK. tsc keeps the directive in its declarations only in this form, on one line.
// eslint-disable-next-line @typescript-eslint/ban-ts-comment
/** @ts-ignore The SDK's own type where it is installed, and `any` where it is not. */
type SdkOptions = import('@anthropic-ai/claude-agent-sdk').Options;

type PerCall<T> = T | ((request: AgentRequest) => T);

/** The Claude Agent SDK's own options, and our time limits. The directory is each call's own. */
export type ClaudeSdkRunnerOptions = Omit<SdkOptions, 'cwd' | 'mcpServers'> &
  CallLimits & {
    /** An in-process server serves one call at a time. Give a function, and each call gets its own. */
    mcpServers?: PerCall<Record<string, PerCall<NonNullable<SdkOptions['mcpServers']>[string]>>>;
  };

type SpawnOptions = { command: string; args: string[]; env: NodeJS.ProcessEnv };

interface CallStreams {
  emit: (event: RunnerEvent) => void;
  progress$: Subject<Progress>;
  /** The steering texts. */
  texts$: Observable<string>;
}

/**
 * Runs each call through the Claude Agent SDK, which you install yourself. It takes the SDK's own options.
 *
 * @example
 * Workflow.create(input, { runner: claudeSdkRunner({ maxTurns: 40, hooks }) });
 */
export function claudeSdkRunner(options: ClaudeSdkRunnerOptions = {}): Runner {
  validateTimeLimits(options);
  const { abortController } = options as QueryOptions;
  const call = (request: AgentRequest): Observable<RunnerEvent> =>
    new Observable((subscriber) => {
      const unsubscribed = new AbortController();
      const signals = [request.signal, unsubscribed.signal, abortController?.signal ?? []].flat();
      const emit = (event: RunnerEvent): void => subscriber.next(event);
      const progress$ = new Subject<Progress>();
      const done = runQuery({ ...request, signal: AbortSignal.any(signals) }, options as QueryOptions, {
        emit,
        progress$,
        texts$: steering(request),
      }).finally(() => progress$.complete());
      from(done).subscribe(subscriber);
      currentScope()?.hold(done);
      return () => unsubscribed.abort();
    });
  const runner: Runner = (request) => withSessionFallback(request, call);
  return Object.assign(runner, { narratorModel: 'haiku' });
}

async function runQuery(
  request: AgentRequest,
  { timeoutMs, idleTimeoutMs, backgroundTimeoutMs, ...given }: QueryOptions & CallLimits,
  { emit, progress$, texts$ }: CallStreams,
): Promise<SessionEnd> {
  assertBudgetLeft(request);
  assertFolderExists(request.cwd);
  if (given.spawnClaudeCodeProcess && currentConfinement()) {
    const message =
      'The sandbox cannot confine what spawnClaudeCodeProcess starts. Leave one of the two out.';
    throw new HarnessError('INVALID_USAGE', message);
  }
  const { cwd, signal, conversation, deltas } = request;
  const decoder = new ClaudeDecoder();
  const continued = sessionToContinue(request, given);
  // Before the first await, so that steering is taken while the SDK loads.
  const text = continued && conversation ? conversation.message : request.prompt;
  const prompt = streamPrompt(text, texts$, decoder, progress$);
  const sdk = await loadSdk();
  const queryOptions = toQueryOptions(request, given);

  const limits = { timeoutMs, idleTimeoutMs };
  const output = new AgentOutput(CLAUDE, { decoder, deltas });
  const stop$ = timeToStop(progress$, backgroundTimeoutMs);

  const needs = toNeeds(request, 'claude');
  let child: SdkProcess | undefined;
  const spawnClaudeCodeProcess = ({ command: file, args, env }: SpawnOptions): SdkProcess =>
    (child = new SdkProcess({ ...limits, signal, file, args, cwd, env, stop$, needs }, (data) => {
      output.writeStderr(data);
      given.stderr?.(data.toString());
    }));

  const unlockServers = await lockServers(queryOptions, signal);

  // This is the only way to stop a process that the user's own spawnClaudeCodeProcess starts.
  const abortController = new AbortController();
  const stopping = merge(stop$, fromEvent(signal, 'abort')).subscribe(() => abortController.abort());

  let thrown: Error | undefined;
  try {
    signal.throwIfAborted();
    const hooks = tapHooks(queryOptions.hooks, (hookOutput) => decoder.onHookOutput(hookOutput));
    const options = { spawnClaudeCodeProcess, ...queryOptions, hooks, abortController };
    for await (const message of sdk.query({ prompt, options })) {
      for (const event of output.readMessage(message)) emit(event);
      progress$.next(output.progress);
    }
  } catch (error) {
    // The SDK also throws after it has yielded a failed result. That result is the better error.
    thrown = toError(error);
  }
  progress$.complete();
  const exit = await child?.exited;
  unlockServers();
  stopping.unsubscribe();

  const stoppedBySdk = !exit || exit.stopped === 'asked';
  if (thrown && stoppedBySdk && !output.outcome && !signal.aborted) {
    const message = `The Claude Agent SDK failed: ${thrown.message}`;
    if (continued && !decoder.session) throw new SessionLost('AGENT_FAILED', message);
    throw new HarnessError('AGENT_FAILED', message, { cause: thrown, usage: ownUsage(decoder, continued) });
  }
  const ended: ProcessExit = { kind: 'exit', code: 0, signal: null, ...exit };
  return concludeCall(
    request,
    limits,
    signal.aborted ? { ...ended, stopped: 'aborted' } : ended,
    output,
    continued,
  );
}

/** Wraps the user's hooks to pass their output to `onOutput`. Claude Code does not report a callback's output. */
function tapHooks(hooks: QueryOptions['hooks'], onOutput: (output: Message) => void): QueryOptions['hooks'] {
  const wrap =
    (hook: Hook): Hook =>
    async (...args) => {
      const output = await hook(...args);
      onOutput(asMessage(output));
      return output;
    };
  const events = Object.entries(hooks ?? {}).map(([event, matchers = []]) => [
    event,
    matchers.map((matcher) => ({ ...matcher, hooks: matcher.hooks.map(wrap) })),
  ]);
  return hooks && (Object.fromEntries(events) as typeof hooks);
}
