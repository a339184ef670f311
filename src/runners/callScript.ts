import { randomUUID } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { catchError, defer, EMPTY, type Observable, of, Subject } from 'rxjs';
import { callKind } from '../events/callKinds';
import { codeOf, HarnessError, toError } from '../events/HarnessError';
import type { AgentSession, RunnerEvent } from '../events/RunnerEvent';
import { currentConfinement } from '../process/confinement';
import { tempPrefix } from '../process/paths';
import { runProcess } from '../process/runProcess';
import { CHANNEL_FD } from '../process/spawn';
import { concludeCall } from './concludeCall';
import { decodeOutput } from './decodeOutput';
import { AgentOutput } from './decoders/AgentOutput';
import type { Progress } from './decoders/Decoder';
import type { AgentScript } from './findAgentHarness';
import { guessPrograms } from './listAgentHarnesses';
import { type AgentRequest, assertBudgetLeft, assertFolderExists, toNeeds } from './Runner';
import { steering } from './steering';
import { steerScript } from './steerScript';
import { type CallLimits, timeToStop } from './timeToStop';

/** Linux allows 128 KiB in one variable or argument, and a script may join both prompts in one. */
const MAX_BYTES = 127 * 1024;

/** Runs an agent harness for one call, and decodes its output. */
export function callScript(
  script: AgentScript,
  request: AgentRequest,
  options: CallLimits & { env?: NodeJS.ProcessEnv },
): Observable<RunnerEvent> {
  const cwd = resolve(request.cwd);
  assertBudgetLeft(request);
  assertFolderExists(cwd);
  const { env = process.env, timeoutMs, idleTimeoutMs, backgroundTimeoutMs } = options;
  const limits = { timeoutMs, idleTimeoutMs };
  const stem = `${tempPrefix()}prompt-${randomUUID()}`;
  const files = toFiles(request, stem);
  const texts$ = steering(request);
  const session = request.conversation?.session;
  const hasChannel = texts$ !== EMPTY || session !== undefined;
  const variables = toVariables(request, stem, hasChannel);
  const output = new AgentOutput({ name: `The agent harness "${script.name}"` }, { deltas: request.deltas });
  const progress$ = new Subject<Progress>();

  // Only the script knows whether it uses the session, or sends the whole prompt.
  let continued: AgentSession | undefined;
  const channel = (said$: Observable<string>): Observable<string> => {
    said$.subscribe((word) => word === 'continuing' && (continued = session));
    return steerScript(texts$, said$, progress$);
  };

  return defer(() => {
    for (const [file, text] of files) writeFileSync(file, text, { mode: 0o600, flag: 'wx' });
    return runProcess({
      ...limits,
      signal: request.signal,
      file: script.file,
      args: script.args,
      cwd,
      env: { ...env, PWD: cwd, ...variables },
      ...(hasChannel && { channel }),
      ...(currentConfinement() && { needs: toNeeds(request, namePrograms(script)) }),
      stop$: timeToStop(progress$, backgroundTimeoutMs),
      cleanUp: () => files.forEach(([file]) => rmSync(file, { force: true })),
    });
  }).pipe(
    catchError((error: unknown) => {
      throw toStartError(script, error);
    }),
    decodeOutput(output, progress$, (exit) => of(concludeCall(request, limits, exit, output, continued))),
  );
}

/** A script of the user's may wrap a program that the sandbox knows. */
function namePrograms({ name, path }: AgentScript): string[] {
  return [name, ...guessPrograms(path).map((program) => basename(program))];
}

function toStartError({ path }: AgentScript, cause: unknown): HarnessError {
  if (cause instanceof HarnessError) return cause;
  const problem = `The agent harness ${path} could not start (${toError(cause).message}).`;
  const isSpawn = String((cause as NodeJS.ErrnoException).syscall).includes('spawn');
  return isSpawn && ['ENOENT', 'EACCES', 'ENOEXEC'].includes(codeOf(cause) ?? '')
    ? new HarnessError('AGENT_HARNESS_INVALID', `${problem} Check the program on its #! line.`, { cause })
    : new HarnessError('AGENT_FAILED', problem, { cause });
}

/** The path and the content of each file that a script is given. */
function toFiles({ prompt, conversation }: AgentRequest, stem: string): [string, string][] {
  const inBothForms = (path: string, text: string): [string, string][] => [
    [`${path}.md`, text],
    [`${path}.json`, JSON.stringify(text)],
  ];
  return [
    ...inBothForms(stem, prompt),
    ...(conversation ? inBothForms(`${stem}-message`, conversation.message) : []),
  ];
}

/** Each variable is always set, so that none is inherited from an outer run. */
function toVariables(request: AgentRequest, stem: string, hasChannel: boolean): NodeJS.ProcessEnv {
  const { prompt, systemPrompt = '', maxCostUsd, conversation } = request;
  const promptFile = `${stem}.md`;
  const room = MAX_BYTES - Buffer.byteLength(systemPrompt);
  if (room < 0) {
    throw new HarnessError(
      'INVALID_USAGE',
      `The system prompt is over ${MAX_BYTES / 1024} KiB, which is more than a script can be given. Move some of it into the prompt.`,
    );
  }

  const fits = Buffer.byteLength(prompt) <= room && !prompt.includes('\0');
  const variables = {
    KO_PROMPT: fits
      ? prompt
      : `Your instructions are in the file ${promptFile}. Read all of it, and follow them.`,
    KO_PROMPT_FILE: promptFile,
    KO_PROMPT_JSON_FILE: `${stem}.json`,
    KO_MESSAGE_FILE: conversation ? `${stem}-message.md` : '',
    KO_MESSAGE_JSON_FILE: conversation ? `${stem}-message.json` : '',
    KO_SESSION_PROGRAM: conversation?.session?.program ?? '',
    KO_SESSION_ID: conversation?.session?.id ?? '',
    KO_CHANNEL_FD: hasChannel ? String(CHANNEL_FD) : '',
    KO_DELTAS: request.deltas ? 'true' : '',
    KO_SYSTEM_PROMPT: systemPrompt,
    KO_MODEL: request.model ?? '',
    KO_ACCESS: request.access,
    KO_ALLOW_ALL: String(request.access === 'all'),
    KO_ALLOWED_TOOLS: request.allowedTools?.join(',') ?? '',
    KO_ADD_DIRS: request.addDirs?.join('\n') ?? '',
    KO_MAX_COST_USD: Number.isFinite(maxCostUsd) ? String(maxCostUsd) : '',
    KO_ISOLATED: callKind(request).hasUserSettings ? '' : 'true',
    KO_SANDBOXED: currentConfinement() ? 'true' : '',
    KO_AGENT: request.agent,
    KO_TASK_ID: request.taskId ?? '',
  };
  const [invalid] = Object.entries(variables).find(([, value]) => value.includes('\0')) ?? [];
  if (invalid) {
    const message = `${invalid} cannot hold a NUL character. Remove it from the request.`;
    throw new HarnessError('INVALID_USAGE', message);
  }
  return variables;
}
