import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { PassThrough } from 'node:stream';
import {
  catchError,
  concatMap,
  defer,
  finalize,
  from,
  map,
  type Observable,
  ReplaySubject,
  Subject,
  tap,
} from 'rxjs';
import { HarnessError, toError } from '../../events/HarnessError';
import type { RunnerEvent, SessionEnd } from '../../events/RunnerEvent';
import { tempPrefix } from '../../process/paths';
import { type ProcessExit, runProcess } from '../../process/runProcess';
import { currentScope } from '../../scope/Scope';
import { uncountedTokensKey } from '../budgetGate';
import { concludeCall } from '../concludeCall';
import { decodeOutput } from '../decodeOutput';
import { AgentOutput } from '../decoders/AgentOutput';
import type { Progress } from '../decoders/Decoder';
import type { Message } from '../decoders/Message';
import { failureKind } from '../failures';
import { type AgentRequest, assertBudgetLeft, assertFolderExists, toNeeds } from '../Runner';
import { type CallLimits, timeToStop } from '../timeToStop';
import { AcpDecoder } from './AcpDecoder';
import type { AcpProgram } from './AcpProgram';
import { connect } from './connect';
import { loadSdk, type Sdk } from './loadSdk';

type Options = CallLimits & { env?: NodeJS.ProcessEnv };

/** Starts a program that speaks the Agent Client Protocol, and has it take one turn. */
export function callAcp(
  program: AcpProgram,
  request: AgentRequest,
  options: Options,
): Observable<RunnerEvent> {
  const cwd = resolve(request.cwd);
  assertBudgetLeft(request);
  assertFolderExists(cwd);
  return from(loadSdk(program.name)).pipe(
    concatMap((sdk) => runProgram(sdk, program, { ...request, cwd }, options)),
  );
}

function runProgram(
  sdk: Sdk,
  program: AcpProgram,
  request: AgentRequest,
  options: Options,
): Observable<RunnerEvent> {
  const { env = process.env, timeoutMs, idleTimeoutMs } = options;
  const { cwd, signal, deltas } = request;
  const limits = { timeoutMs, idleTimeoutMs };
  const folder = `${tempPrefix()}acp-${randomUUID()}`;
  const launch = program.launch?.(request, env, folder) ?? {};

  const [stdin, messages$] = [new PassThrough(), new Subject<Message>()];
  const progress$ = new ReplaySubject<Progress>(1);
  const decoder = new AcpDecoder(program, request, (message) => messages$.next(message));
  const output = new AgentOutput(program, { decoder, deltas });
  const talked = connect(sdk, { messages$, stdin }, { ...launch, dialect: program, request, decoder }).then(
    () => {
      progress$.next(output.progress);
      // The end of its input tells the program to exit.
      stdin.end();
    },
  );
  const conclude = (exit: ProcessExit): Observable<SessionEnd> => {
    // The SDK may not yet have read the program's last words.
    messages$.complete();
    return from(talked).pipe(
      map(() => noteUncountedTokens(program, concludeCall(request, limits, exit, output, decoder.continued))),
    );
  };

  return defer(() => {
    writeFiles(folder, launch.files);
    return runProcess({
      ...limits,
      signal,
      file: program.file,
      args: [...program.args, ...(launch.args ?? [])],
      cwd,
      env: { ...env, PWD: cwd, ...launch.env },
      stdin,
      needs: toNeeds(request, program.id),
      stop$: timeToStop(progress$),
      cleanUp: () => rmSync(folder, { recursive: true, force: true }),
    });
  }).pipe(
    catchError((cause: unknown) => {
      if (cause instanceof HarnessError) throw cause;
      const message = `${program.name} could not start (${toError(cause).message}). Check that ${program.file} runs.`;
      throw new HarnessError('AGENT_HARNESS_INVALID', message, { cause });
    }),
    decodeOutput(output, progress$, conclude),
    tap({
      error(error: Partial<HarnessError>) {
        if (failureKind(error.code ?? '') === 'task' && !error.usage?.inputTokens)
          noteUncounted(`${program.name} reports no tokens for a call that fails`);
      },
    }),
    finalize(() => messages$.complete()),
  );
}

function writeFiles(folder: string, files: Record<string, string> | undefined): void {
  if (!files) return;
  mkdirSync(folder, { mode: 0o700 });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text, { mode: 0o700 });
}

function noteUncountedTokens({ name, countsLastRequestOnly }: AcpProgram, end: SessionEnd): SessionEnd {
  if (!end.usage?.inputTokens) noteUncounted(`${name} reports no tokens`);
  else if (countsLastRequestOnly) noteUncounted(`${name} reports only the tokens of a call's last request`);
  return end;
}

function noteUncounted(problem: string): void {
  currentScope()?.run.get(uncountedTokensKey).next(problem);
}
