import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { lastValueFrom, tap } from 'rxjs';
import { callKind } from '../../events/callKinds';
import { codeOf, type ErrorCode, type HarnessError, toError } from '../../events/HarnessError';
import type { SessionEnd } from '../../events/RunnerEvent';
import { tempPrefix } from '../../process/paths';
import { mayEdit } from '../../runners/Runner';
import { shellRunner } from '../../runners/shellRunner';
import { awaited } from '../../scope/body';
import { requireScope } from '../../scope/findScope';
import { scoped } from '../../scope/scoped';
import { Checkout } from '../../workspace/Checkout';
import { addDenyRules } from '../../workspace/claudeSettings';
import type { Message, SentError } from '../Channel';
import { type Job, refusal } from '../Job';
import { type Ceiling, withholdSettings } from './Ceiling';
import type { Home } from './Home';

const MAX_PATCH = 100 * 2 ** 20;

/** What a worker's owner decides. */
export interface WorkerSettings extends Ceiling {
  agent: string;
  /** In place of the job's. */
  model?: string;
  /** A line of shell that prepares each checkout in which an agent may edit. */
  setup?: string;
}

export interface Workplace {
  settings: WorkerSettings;
  home: Home;
  send(message: Message): void;
  fetch(has: string[]): Promise<Buffer | undefined>;
}

/** Does a call in a private checkout, inside a run of its own, and gives its last message. */
export async function doJob(job: Job, place: Workplace): Promise<Message> {
  const { files, request } = job;
  if (!files) {
    const cwd = mkdtempSync(`${tempPrefix()}empty-`);
    return callAgent(job, cwd, place).finally(() => rmSync(cwd, { recursive: true, force: true }));
  }
  const { settings, home, send, fetch } = place;
  const store = await home.storeFor(files, fetch);
  if (!store) return { kind: 'abandoned' };

  const checkout = new Checkout(store, files.name, files.cwd);
  try {
    await checkout.fill({ tree: files.tree }).catch((error: unknown) => {
      home.forget();
      throw error;
    });
    if (settings.access !== 'all' && withholdSettings(checkout.top, checkout.cwd)) await checkout.begin(true);
    if (settings.setup && mayEdit(request)) await checkout.setUp(settings.setup, settings.timeoutMs);
    addDenyRules(checkout, files.denyRules ?? []);
    const dir = join(checkout.top, files.workspace);
    send({ kind: 'ready', dir });

    const end = await callAgent({ ...job, request: moved(request, files.origin, dir) }, checkout.cwd, place);
    // What a failed call did comes back too, as it would be in the files of a local run.
    if (!mayEdit(request) || requireScope().closed) return end;
    const patch = await checkout.changes(files.workspace).catch(toError);
    if (typeof patch !== 'string') {
      const unconfirmed = await checkout.changesWithoutIndex(files.workspace).catch(() => '');
      const error = { ...sentError(patch), usage: (end.result ?? end.error)?.usage };
      return { kind: 'end', error, ...(unconfirmed.length <= MAX_PATCH && { unconfirmed }) };
    }
    const submodule = await checkout.submoduleIn(patch, files.workspace);
    if (submodule)
      throw refusal(
        `it changed the submodule ${submodule}, whose files no worker gets. Do this task locally`,
      );
    if (patch.length > MAX_PATCH)
      throw refusal('its changes are over 100 MB. Have git ignore what is generated');
    return { ...end, ...(patch && { patch }) };
  } finally {
    await lastValueFrom(requireScope().run.filesReleased$());
    await checkout.remove();
  }
}

/** The prompt stays as it is, since an origin such as /app may mean something else there. */
function moved(request: Job['request'], origin: string, dir: string): Job['request'] {
  const { prompt, systemPrompt } = request;
  if (!prompt.includes(origin) && !systemPrompt?.includes(origin)) return request;
  const note = `The project's folder ${origin} is at ${dir} on this machine. Read and change its files there.`;
  return { ...request, systemPrompt: systemPrompt ? `${systemPrompt}\n\n${note}` : note };
}

async function callAgent(
  { request, timeoutMs, idleTimeoutMs, backgroundTimeoutMs }: Job,
  cwd: string,
  { settings, send }: Workplace,
): Promise<Extract<Message, { kind: 'end' }>> {
  // The agent harness is looked up from the worker's own folder, which is the run's, and never from the checkout.
  const runner = shellRunner(settings.agent, { timeoutMs, idleTimeoutMs, backgroundTimeoutMs });
  const model =
    (callKind(request).hasUserSettings ? undefined : runner.narratorModel) ?? settings.model ?? request.model;
  const call$ = scoped(
    undefined,
    { kind: 'call', usesFiles: true },
    {
      work: ({ signal }) =>
        runner({ ...request, model, cwd, signal }).pipe(
          tap((event) => event.kind === 'session_end' || send({ kind: 'event', event })),
        ),
    },
  );
  return awaited(call$).then(
    (result) => ({ kind: 'end', result: result as SessionEnd }),
    (error: unknown) => ({ kind: 'end', error: sentError(error) }),
  );
}

export function sentError(thrown: unknown): SentError {
  const { message, until, usage, name } = toError(thrown) as HarnessError;
  const code = (name === 'HarnessError' && (codeOf(thrown) as ErrorCode)) || 'AGENT_FAILED';
  return { code, message, until: until?.getTime(), usage };
}
