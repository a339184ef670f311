import { Observable, Subject } from 'rxjs';
import { HarnessError, toError } from '../../events/HarnessError';
import type { RunnerEvent, SessionEnd } from '../../events/RunnerEvent';
import { validateTimeLimits } from '../../options/rules';
import { Tail } from '../../process/Tail';
import { currentScope } from '../../scope/Scope';
import { AgentOutput } from '../decoders/AgentOutput';
import { CLAUDE, ClaudeDecoder } from '../decoders/ClaudeDecoder';
import { asMessage, type Message, type Progress } from '../decoders/Decoder';
import { type AgentRequest, refuseMissingFolder, refuseSpentBudget, type Runner } from '../Runner';
import { type CallLimits, timeToStop } from '../timeToStop';
import { verdict } from '../verdict';
import type { ClaudeSdkRunnerOptions } from './ClaudeSdkRunnerOptions';
import { inputOf } from './inputOf';
import { loadSdk } from './loadSdk';
import { type Hook, type SdkOptions, sdkOptionsOf } from './sdkOptionsOf';
import { SdkProcess, type SpawnOptions } from './SdkProcess';
import { takeServers } from './takeServers';

/**
 * Runs each call through the Claude Agent SDK, which you install yourself. It takes the SDK's own options.
 *
 * @example
 * Workflow.create(input, { runner: claudeSdkRunner({ maxTurns: 40, hooks }) });
 */
export function claudeSdkRunner(options: ClaudeSdkRunnerOptions = {}): Runner {
  validateTimeLimits(options);
  const { abortController } = options as SdkOptions;
  const runner: Runner = (request) =>
    new Observable((subscriber) => {
      const left = new AbortController();
      const signal = AbortSignal.any([request.signal, left.signal, abortController?.signal ?? []].flat());
      const done = converse({ ...request, signal }, options as SdkOptions, (event) =>
        subscriber.next(event),
      ).then(
        (end) => {
          subscriber.next(end);
          subscriber.complete();
        },
        (error: unknown) => subscriber.error(error),
      );
      currentScope()?.hold(done);
      return () => left.abort();
    });
  return Object.assign(runner, { narratorModel: 'haiku' });
}

async function converse(
  request: AgentRequest,
  { timeoutMs, idleTimeoutMs, backgroundTimeoutMs, ...given }: SdkOptions & CallLimits,
  emit: (event: RunnerEvent) => void,
): Promise<SessionEnd> {
  refuseSpentBudget(request);
  refuseMissingFolder(request.cwd);
  const sdk = await loadSdk();
  const own = sdkOptionsOf(request, given);

  const { cwd, signal } = request;
  const limits = { timeoutMs, idleTimeoutMs };
  const decoder = new ClaudeDecoder();
  const output = new AgentOutput(CLAUDE, decoder);
  const stderr = new Tail(4000);
  const progress$ = new Subject<Progress>();
  const stop$ = timeToStop(progress$, backgroundTimeoutMs);

  let child: SdkProcess | undefined;
  const spawnClaudeCodeProcess = ({ command: file, args, env }: SpawnOptions): SdkProcess =>
    (child = new SdkProcess({ ...limits, signal, file, args, cwd, env, stop$ }, (data) => {
      stderr.add(data);
      given.stderr?.(data.toString());
    }));

  const freeServers = await takeServers(own, signal);

  // For a process that the user's own spawnClaudeCodeProcess starts, this is the only brake.
  const abortController = new AbortController();
  const abort = (): void => abortController.abort();
  const stopping = stop$.subscribe(abort);
  signal.addEventListener('abort', abort);

  let thrown: Error | undefined;
  try {
    signal.throwIfAborted();
    const hooks = overheard(own.hooks, (hookOutput) => decoder.onHookOutput(hookOutput));
    const options = { spawnClaudeCodeProcess, ...own, hooks, abortController };
    const prompt = inputOf(request.prompt, decoder, progress$);
    for await (const message of sdk.query({ prompt, options })) {
      for (const event of output.read(message)) emit(event);
      progress$.next(output.progress);
    }
  } catch (error) {
    // It also throws after it has yielded a failed result, which tells more.
    thrown = toError(error);
  }
  const exit = await child?.gone;
  progress$.complete();
  freeServers();
  stopping.unsubscribe();
  signal.removeEventListener('abort', abort);

  const stoppedBySdk = !exit || exit.stopped === 'asked';
  if (thrown && stoppedBySdk && !output.outcome && !signal.aborted) {
    throw new HarnessError('AGENT_FAILED', `The Claude Agent SDK failed: ${thrown.message}`, {
      cause: thrown,
      usage: output.usage,
    });
  }
  return verdict({
    ...limits,
    request,
    program: CLAUDE,
    exit: { kind: 'exit', code: 0, signal: null, ...exit, ...(signal.aborted && { stopped: 'aborted' }) },
    output,
    stderr: stderr.text,
  });
}

/** The user's hooks, with each one's output passed to `hear` too. Claude Code does not repeat a callback's. */
function overheard(hooks: SdkOptions['hooks'], hear: (output: Message) => void): SdkOptions['hooks'] {
  const wrap =
    (hook: Hook): Hook =>
    async (...args) => {
      const output = await hook(...args);
      hear(asMessage(output));
      return output;
    };
  const events = Object.entries(hooks ?? {}).map(([event, matchers = []]) => [
    event,
    matchers.map((matcher) => ({ ...matcher, hooks: matcher.hooks.map(wrap) })),
  ]);
  return hooks && (Object.fromEntries(events) as typeof hooks);
}
