import { Observable, Subject } from 'rxjs';
import { HarnessError, toError } from '../../events/HarnessError';
import type { RunnerEvent, SessionEnd } from '../../events/RunnerEvent';
import { currentScope } from '../../events/Scope';
import { checkBudget, checkFolder, checkTimeLimits } from '../checks';
import { AgentOutput } from '../decoders/AgentOutput';
import { CLAUDE, ClaudeDecoder } from '../decoders/ClaudeDecoder';
import type { Progress } from '../decoders/Decoder';
import type { TimeLimits } from '../processes/runProcess';
import type { AgentRequest, Runner } from '../Runner';
import { Tail } from '../Tail';
import { timeToStop } from '../timeToStop';
import { verdict } from '../verdict';
import type { ClaudeSdkRunnerOptions } from './ClaudeSdkRunnerOptions';
import { loadSdk } from './loadSdk';
import { type SdkOptions, sdkOptionsOf } from './sdkOptionsOf';
import { SdkProcess, type SpawnOptions } from './SdkProcess';

/**
 * Runs each call through the Claude Agent SDK, which you install yourself. It takes the SDK's own options.
 *
 * @example
 * Workflow.create(input, { runner: claudeSdkRunner({ maxTurns: 40, hooks }) });
 */
export function claudeSdkRunner(options: ClaudeSdkRunnerOptions = {}): Runner {
  checkTimeLimits(options);
  const { abortController } = options as SdkOptions;
  const runner: Runner = (request) =>
    new Observable((subscriber) => {
      const left = new AbortController();
      const signal = AbortSignal.any([request.signal, left.signal, abortController?.signal ?? []].flat());
      const done = converse({ ...request, signal }, options, (event) => subscriber.next(event)).then(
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
  { timeoutMs, idleTimeoutMs, ...given }: SdkOptions & TimeLimits,
  emit: (event: RunnerEvent) => void,
): Promise<SessionEnd> {
  checkBudget(request);
  checkFolder(request.cwd);
  const sdk = await loadSdk();

  const { cwd, signal } = request;
  const limits = { signal, timeoutMs, idleTimeoutMs };
  const output = new AgentOutput(CLAUDE, new ClaudeDecoder());
  const stderr = new Tail(4000);
  const progress$ = new Subject<Progress>();
  const stop$ = timeToStop(progress$);

  let child: SdkProcess | undefined;
  const spawnClaudeCodeProcess = ({ command: file, args, env }: SpawnOptions): SdkProcess =>
    (child = new SdkProcess({ ...limits, file, args, cwd, env, stop$ }, (data) => {
      stderr.add(data);
      given.stderr?.(data.toString());
    }));

  // For a process that the user's own spawnClaudeCodeProcess starts, this is the only brake.
  const abortController = new AbortController();
  const abort = (): void => abortController.abort();
  const stopping = stop$.subscribe(abort);
  signal.addEventListener('abort', abort);

  let thrown: Error | undefined;
  try {
    signal.throwIfAborted();
    const options = { spawnClaudeCodeProcess, ...sdkOptionsOf(request, given), abortController };
    // Without a space in front, a prompt such as "/cost is wrong" would run as a slash command.
    for await (const message of sdk.query({ prompt: request.prompt.replace(/^\//, ' /'), options })) {
      for (const event of output.read(message)) emit(event);
      progress$.next(output.progress);
    }
  } catch (error) {
    // It also throws after it has yielded a failed result, which tells more.
    thrown = toError(error);
  }
  const exit = await child?.gone;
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
    program: CLAUDE,
    exit: { kind: 'exit', code: 0, signal: null, ...exit, ...(signal.aborted && { stopped: 'aborted' }) },
    output,
    stderr: stderr.text,
  });
}
