import { randomUUID } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { catchError, concat, concatMap, defer, type Observable, of, Subject } from 'rxjs';
import { codeOf, HarnessError, toError } from '../events/HarnessError';
import type { RunnerEvent } from '../events/RunnerEvent';
import { tempPrefix } from '../process/paths';
import { runProcess } from '../process/runProcess';
import { Tail } from '../process/Tail';
import { contractOf } from './contractOf';
import { AgentOutput } from './decoders/AgentOutput';
import type { Progress } from './decoders/Decoder';
import type { AgentHarness } from './findAgentHarness';
import { type AgentRequest, refuseMissingFolder, refuseSpentBudget } from './Runner';
import { type CallLimits, timeToStop } from './timeToStop';
import { verdict } from './verdict';

/** One call of an agent harness, with its output decoded. */
export function callScript(
  script: AgentHarness,
  request: AgentRequest,
  {
    env = process.env,
    timeoutMs,
    idleTimeoutMs,
    backgroundTimeoutMs,
  }: CallLimits & { env?: NodeJS.ProcessEnv },
): Observable<RunnerEvent> {
  const cwd = resolve(request.cwd);
  refuseSpentBudget(request);
  refuseMissingFolder(cwd);
  const limits = { timeoutMs, idleTimeoutMs };
  const stem = `${tempPrefix()}prompt-${randomUUID()}`;
  const [promptFile, jsonFile] = [`${stem}.md`, `${stem}.json`];
  const contract = contractOf(request, promptFile, jsonFile);

  const program = { name: `The agent harness "${script.name}"` };
  const output = new AgentOutput(program);
  const stderr = new Tail(4000);
  const progress$ = new Subject<Progress>();

  return defer(() => {
    writeFileSync(promptFile, request.prompt, { mode: 0o600, flag: 'wx' });
    writeFileSync(jsonFile, JSON.stringify(request.prompt), { mode: 0o600, flag: 'wx' });
    return runProcess({
      ...limits,
      signal: request.signal,
      file: script.file,
      args: script.args,
      cwd,
      env: { ...env, PWD: cwd, ...contract },
      stop$: timeToStop(progress$, backgroundTimeoutMs),
      cleanUp: () => [promptFile, jsonFile].forEach((file) => rmSync(file, { force: true })),
    });
  }).pipe(
    catchError((error: unknown) => {
      throw cannotStart(script, error);
    }),
    concatMap((event) => {
      if (event.kind === 'exit') {
        const end$ = defer(() =>
          of(verdict({ ...limits, request, program, exit: event, output, stderr: stderr.text })),
        );
        return concat(output.flush(), end$);
      }
      if (event.kind === 'stderr') {
        stderr.add(event.data);
        output.overhear(event.data);
        return [];
      }
      const events = output.write(event.data);
      progress$.next(output.progress);
      return events;
    }),
  );
}

function cannotStart({ path }: AgentHarness, cause: unknown): HarnessError {
  const problem = `The agent harness ${path} could not start (${toError(cause).message}).`;
  const isSpawn = String((cause as NodeJS.ErrnoException).syscall).includes('spawn');
  return isSpawn && ['ENOENT', 'EACCES', 'ENOEXEC'].includes(codeOf(cause) ?? '')
    ? new HarnessError('AGENT_HARNESS_INVALID', `${problem} Check the program on its #! line.`, { cause })
    : new HarnessError('AGENT_FAILED', problem, { cause });
}
