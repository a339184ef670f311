import { randomUUID } from 'node:crypto';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { catchError, concat, concatMap, defer, distinctUntilChanged, NEVER, of, Subject } from 'rxjs';
import { type Observable, switchMap, timer } from 'rxjs';
import { codeOf, HarnessError, toError } from '../events/HarnessError';
import { perRun } from '../events/perRun';
import type { RunnerEvent } from '../events/RunnerEvent';
import { contractOf } from './contractOf';
import { AgentOutput } from './decoders/AgentOutput';
import type { Progress } from './decoders/Decoder';
import { type AgentHarness, findAgentHarness } from './findAgentHarness';
import { runProcess } from './processes/runProcess';
import type { AgentRequest, Runner } from './Runner';
import { Tail } from './Tail';
import { verdict } from './verdict';

/** When to stop an agent that has not exited. One that has given its result gets a short grace. */
const STOP: Record<Progress, Observable<unknown>> = {
  working: NEVER,
  finished: timer(3000),
  hopeless: of(0),
};

export interface ShellRunnerOptions {
  /** Ends a call that takes longer than this. By default there is no limit. */
  timeoutMs?: number;
  /** Ends a call that prints nothing for this long. By default there is no limit. */
  idleTimeoutMs?: number;
  /** Takes the place of `process.env`, both for the script and for finding it. */
  env?: NodeJS.ProcessEnv;
}

/**
 * Runs each call through an agent harness: a script that is given the request in `KO_*` variables.
 *
 * @example
 * Workflow.create(input, { runner: shellRunner('claude', { timeoutMs: 30 * 60_000 }) });
 */
export function shellRunner(name: string, options: ShellRunnerOptions = {}): Runner {
  for (const limit of ['timeoutMs', 'idleTimeoutMs'] as const) {
    if ((options[limit] ?? 0) >= 0) continue;
    throw new HarnessError(
      'INVALID_USAGE',
      `${limit} is ${options[limit]}. Give milliseconds, or 0 for no limit.`,
    );
  }
  const lookUps = perRun((run): { cwd?: string; found?: AgentHarness } => ({ cwd: run?.cwd }));
  const runner: Runner = (request) =>
    defer(() => {
      const lookUp = lookUps();
      lookUp.found ??= findAgentHarness(name, lookUp.cwd ?? request.cwd, options.env);
      return callScript(lookUp.found, request, options);
    });
  return name === 'claude' ? Object.assign(runner, { narratorModel: 'haiku' }) : runner;
}

function callScript(
  script: AgentHarness,
  request: AgentRequest,
  { env = process.env, timeoutMs, idleTimeoutMs }: ShellRunnerOptions,
): Observable<RunnerEvent> {
  const cwd = resolve(request.cwd);
  const limits = { signal: request.signal, timeoutMs, idleTimeoutMs };
  const promptFile = resolve(tmpdir(), `harness-prompt-${randomUUID()}.md`);
  const contract = contractOf(request, promptFile);

  const program = { name: `The agent harness "${script.name}"` };
  const output = new AgentOutput(program);
  const stderr = new Tail(4000);
  const progress$ = new Subject<Progress>();

  return defer(() => {
    writeFileSync(promptFile, request.prompt, { mode: 0o600, flag: 'wx' });
    return runProcess({
      ...limits,
      file: script.file,
      args: script.args,
      cwd,
      env: { ...env, PWD: cwd, ...contract },
      stop$: progress$.pipe(
        distinctUntilChanged(),
        switchMap((progress) => STOP[progress]),
      ),
      cleanUp: () => rmSync(promptFile, { force: true }),
    });
  }).pipe(
    catchError((error: unknown) => {
      throw cannotStart(script, cwd, error);
    }),
    concatMap((event) => {
      if (event.kind === 'exit') {
        const end$ = defer(() =>
          of(verdict({ ...limits, program, exit: event, output, stderr: stderr.text })),
        );
        return concat(output.flush(), end$);
      }
      if (event.kind === 'stderr') stderr.add(event.data);
      const events = event.kind === 'stdout' ? output.write(event.data) : [];
      progress$.next(output.progress);
      return events;
    }),
  );
}

function cannotStart({ path }: AgentHarness, cwd: string, cause: unknown): HarnessError {
  if (!existsSync(cwd)) {
    return new HarnessError('INVALID_USAGE', `The folder ${cwd} does not exist. Check the cwd.`, { cause });
  }
  const problem = `The agent harness ${path} could not start (${toError(cause).message}).`;
  const isSpawn = String((cause as NodeJS.ErrnoException).syscall).includes('spawn');
  return isSpawn && ['ENOENT', 'EACCES', 'ENOEXEC'].includes(codeOf(cause) ?? '')
    ? new HarnessError('AGENT_HARNESS_INVALID', `${problem} Check the program on its #! line.`, { cause })
    : new HarnessError('AGENT_FAILED', problem, { cause });
}
