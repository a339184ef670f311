import { mkdtempSync, rmSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import type { Redis } from 'ioredis';
import { exhaustMap, interval, lastValueFrom, type Observable, tap } from 'rxjs';
import { callKind } from '../../events/callKinds';
import { codeOf, type ErrorCode, type HarnessError, toError } from '../../events/HarnessError';
import type { RunnerEvent, SessionEnd } from '../../events/RunnerEvent';
import { defineHarness } from '../../harness/defineHarness';
import { tempPrefix } from '../../process/paths';
import { mayEdit } from '../../runners/Runner';
import { shellRunner } from '../../runners/shellRunner';
import { awaited } from '../../scope/body';
import { requireScope } from '../../scope/findScope';
import type { Scope } from '../../scope/Scope';
import { scoped } from '../../scope/scoped';
import { Checkout } from '../../workspace/Checkout';
import { addDenyRules } from '../../workspace/claudeSettings';
import { Channel, type EndMessage, isFinal, type SentError, type WorkerMessage } from '../Channel';
import { CONFINED_JOB_VERSION, type Job, jobRefused } from '../Job';
import type { Server } from '../Server';
import { removeAgentSettings, restrictJob, type WorkerSettings } from './WorkerSettings';
import { WorkerStorage } from './WorkerStorage';

const WATCH_MS = 500;
const MAX_PATCH = 100 * 2 ** 20;
/** A call's messages stay in Redis until it ends. Past this, only its end is sent. */
const MAX_STREAMED = 32 * 2 ** 20;
const TOO_MUCH = 'The agent has said over 32 MB, so only its result will follow.';

interface WorkerContext {
  server: Server;
  redis: Redis;
  storage: WorkerStorage;
  settings: WorkerSettings;
  /** Aborts when the worker must exit at once. */
  leaving: AbortSignal;
}

interface JobContext extends Pick<WorkerContext, 'settings' | 'storage'> {
  send(message: WorkerMessage): void;
  fetch(has: string[]): Promise<Buffer | undefined>;
}

/** Runs one attempt at a job. Returns its last message, unless the job had ended or is handed back. */
export async function runAttempt(
  jobId: string,
  job: Job,
  { server, redis, storage, settings, leaving }: WorkerContext,
): Promise<WorkerMessage | undefined> {
  const channel = new Channel(redis, jobId);
  const before = await channel.last();
  if (!before || isFinal(before)) return undefined;
  const attempt = before.attempt + 1;
  const stop = new AbortController();
  const signal = AbortSignal.any([stop.signal, leaving]);

  let [count, streamed] = [0, 0];
  const write = (json: string): Promise<void> => channel.send(attempt, count++, json);
  const send = (message: WorkerMessage): void => {
    if (streamed > MAX_STREAMED) return;
    const json = JSON.stringify(message);
    streamed += json.length;
    const sent = streamed > MAX_STREAMED ? JSON.stringify({ kind: 'status', message: TOO_MUCH }) : json;
    write(sent).catch((error: unknown) => stop.abort(server.explainError(error)));
  };
  const fetch = (has: string[]): Promise<Buffer | undefined> => {
    const reader = server.connect();
    send({ kind: 'wants', has });
    return new Channel(reader, jobId)
      .receiveFiles(attempt, () => !signal.aborted)
      .finally(() => reader.disconnect());
  };

  // BullMQ may give the job to another worker after an outage. The channel decides, not the lock: this attempt
  // goes on until a later one has written to the channel, or the coordinator stops the call.
  const pollChannel = async (): Promise<void> => {
    const [last, isStopped] = await Promise.all([
      channel.last(),
      channel.isAskedToStop(),
      channel.heartbeat('worker'),
    ]);
    if (isStopped || last?.attempt !== attempt)
      stop.abort('its coordinator stopped it, or another worker has it');
  };
  send({ kind: 'taken', worker: `${hostname()}:${process.pid}` });
  await pollChannel();
  const watching = interval(WATCH_MS)
    .pipe(exhaustMap(() => pollChannel().catch(() => undefined)))
    .subscribe();

  let unmark: (() => void) | undefined;
  const run = (): Promise<WorkerMessage> => {
    const scope = requireScope();
    unmark = storage.mark(scope.run.id);
    const done = (attempt > 1 ? WorkerStorage.clearDead() : Promise.resolve()).then(() =>
      runInCheckout(restrictJob(job, settings), { settings, storage, send, fetch }),
    );
    // The run waits for all of this, so that a stopped call leaves no checkout behind.
    scope.hold(done);
    return done;
  };
  const sandbox = settings.sandbox || job.version === CONFINED_JOB_VERSION;
  const last = await defineHarness({ agents: {}, run, signal, history: false })
    .create(undefined, { sandbox, isWorker: true, addDirs: sandbox ? settings.addDirs : [] })
    .on('harness:status', ({ message, metadata: { importance } }) =>
      send({ kind: 'status', message, importance }),
    )
    .run()
    .then(
      ({ result }) => result,
      (error: unknown): WorkerMessage => ({ kind: 'end', error: serializeError(error) }),
    );
  watching.unsubscribe();
  unmark?.();
  const isHandedBack = leaving.aborted;
  await Promise.all([isHandedBack || write(JSON.stringify(last)), channel.leave('worker')]);
  return isHandedBack ? undefined : last;
}

/** Runs a job's call in a private checkout, and returns its last message. */
async function runInCheckout(job: Job, context: JobContext): Promise<WorkerMessage> {
  const { files, request } = job;
  if (!files) {
    const cwd = mkdtempSync(`${tempPrefix()}empty-`);
    return callAgent(job, cwd, context).finally(() => rmSync(cwd, { recursive: true, force: true }));
  }
  const { settings, storage, send, fetch } = context;
  const store = await storage.storeFor(files, fetch);
  if (!store) return { kind: 'abandoned' };

  const checkout = new Checkout(store, files.name, files.cwd);
  try {
    await checkout.fill({ tree: files.tree }).catch((error: unknown) => {
      storage.forgetTrees();
      throw error;
    });
    if (settings.access !== 'all' && removeAgentSettings(checkout.top, checkout.cwd))
      await checkout.begin(true);
    if (settings.setup && mayEdit(request)) await checkout.setUp(settings.setup, settings.timeoutMs);
    addDenyRules(checkout, files.denyRules ?? []);
    const dir = join(checkout.top, files.workspace);
    send({ kind: 'ready', dir });

    const localJob = { ...job, request: withPathNote(request, files.origin, dir) };
    const end = await callAgent(localJob, checkout.cwd, context);
    // A failed call's changes are sent too, since a local run would have them in its files.
    if (!mayEdit(request) || requireScope().closed) return end;
    const patch = await checkout.changes(files.workspace).catch(toError);
    if (typeof patch !== 'string') {
      const unconfirmed = await checkout.changesWithoutIndex(files.workspace).catch(() => '');
      const error = { ...serializeError(patch), usage: (end.result ?? end.error)?.usage };
      return { kind: 'end', error, ...(unconfirmed.length <= MAX_PATCH && { unconfirmed }) };
    }
    const submodule = await checkout.findSubmodule(patch, files.workspace);
    if (submodule) {
      const why = `it changed the submodule ${submodule}, whose files no worker gets. Do this task locally`;
      throw jobRefused(why);
    }
    if (patch.length > MAX_PATCH)
      throw jobRefused('its changes are over 100 MB. Have git ignore what is generated');
    return { ...end, ...(patch && { patch }) };
  } finally {
    await lastValueFrom(requireScope().run.stoppedProgramsGone$());
    await checkout.remove();
  }
}

/** Tells the agent where the project is. Rewriting the prompt is unsafe: /app may mean something else there. */
function withPathNote(request: Job['request'], origin: string, dir: string): Job['request'] {
  const { prompt, systemPrompt } = request;
  if (!prompt.includes(origin) && !systemPrompt?.includes(origin)) return request;
  const note = `The project's folder ${origin} is at ${dir} on this machine. Read and change its files there.`;
  return { ...request, systemPrompt: systemPrompt ? `${systemPrompt}\n\n${note}` : note };
}

async function callAgent(
  { request, timeoutMs, idleTimeoutMs, backgroundTimeoutMs }: Job,
  cwd: string,
  { settings, send }: JobContext,
): Promise<EndMessage> {
  // The agent harness is looked up from the worker's own folder, which is the run's, and never from the checkout.
  const runner = shellRunner(settings.agent, { timeoutMs, idleTimeoutMs, backgroundTimeoutMs });
  const model =
    (callKind(request).hasUserSettings ? undefined : runner.narratorModel) ?? settings.model ?? request.model;
  const work = ({ signal }: Scope): Observable<RunnerEvent> =>
    runner({ ...request, model, cwd, signal }).pipe(
      tap((event) => event.kind === 'session_end' || send({ kind: 'event', event })),
    );
  return awaited(scoped(undefined, { kind: 'call', usesFiles: true }, { work })).then(
    (result) => ({ kind: 'end', result: result as SessionEnd }),
    (error: unknown) => ({ kind: 'end', error: serializeError(error) }),
  );
}

function serializeError(thrown: unknown): SentError {
  const { message, until, usage, name } = toError(thrown) as HarnessError;
  const code = (name === 'HarnessError' && (codeOf(thrown) as ErrorCode)) || 'AGENT_FAILED';
  return { code, message, until: until?.getTime(), usage };
}
