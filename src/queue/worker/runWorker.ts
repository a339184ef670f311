import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Job as QueuedJob, Worker } from 'bullmq';
import { exhaustMap, filter, fromEvent, interval, noop } from 'rxjs';
import { toError } from '../../events/HarnessError';
import { requireSupportedGit } from '../../git/git';
import { defineHarness } from '../../harness/defineHarness';
import { findAgentHarness } from '../../runners/findAgentHarness';
import { Channel, type WorkerMessage, WORKERS_KEY } from '../Channel';
import { type Job, parseJob, QUEUE } from '../Job';
import { Server } from '../Server';
import { runAttempt } from './runAttempt';
import type { WorkerSettings } from './WorkerSettings';
import { WorkerStorage } from './WorkerStorage';

/** The calls of a killed worker go to another in 10 to 15 seconds, and a call outlives three such deaths. */
const TAKEOVER = { lockDuration: 10_000, lockRenewTime: 2500, stalledInterval: 2500, maxStalledCount: 3 };
/** After an outage, every live worker sends a heartbeat within this time. */
const RECONNECT_MS = 3000;
const PAUSE_MS = 3000;

export interface WorkerOptions extends WorkerSettings {
  url: string;
  concurrency: number;
  /** On abort, the worker takes no more calls, and ends once the running ones have. */
  draining: AbortSignal;
  /** On abort, the worker also stops its agents, and hands their calls back. */
  leaving: AbortSignal;
  log(line: string): void;
}

/** Takes calls from a queue until `draining` aborts. */
export async function runWorker(options: WorkerOptions): Promise<void> {
  const { url, concurrency, draining, leaving, log, ...settings } = options;
  const server = new Server(url);
  findAgentHarness(settings.agent, process.cwd());
  if (settings.access !== 'read') await requireSupportedGit('Workers that edit files', 'give --read-only');
  // An empty run shows whether the sandbox can start.
  if (settings.sandbox)
    await defineHarness({
      agents: {},
      run: noop,
      sandbox: settings.sandbox,
      addDirs: settings.addDirs,
      isWorker: true,
    })
      .create()
      .run();
  const redis = await server.connectOrFail();
  await WorkerStorage.clearDead();
  const running = new Set<Promise<unknown>>();
  /** When Redis came back from its last outage. Absent during one. */
  let reconnectedAt: number | undefined = 0;

  // An outage outlasts BullMQ's locks, so BullMQ hands out calls that healthy workers are still running.
  const mayRunElsewhere = async ({ id, attemptsStarted }: QueuedJob<unknown>): Promise<boolean> =>
    attemptsStarted > 1 &&
    ((await new Channel(redis, String(id)).isAlive('worker')) ||
      Date.now() < (reconnectedAt ?? Infinity) + RECONNECT_MS);

  const processJob = async (queued: QueuedJob<unknown>, token?: string): Promise<void> => {
    let job: Job;
    try {
      job = parseJob(queued.data);
    } catch (error) {
      log(toError(error).message);
      throw new server.bullmq.UnrecoverableError(toError(error).message);
    }
    if (await mayRunElsewhere(queued)) {
      await queued.moveToDelayed(Date.now() + RECONNECT_MS, token);
      throw new server.bullmq.DelayedError();
    }
    log(`○ ${job.request.callId}`);
    const context = { server, redis, storage, settings, leaving };
    const last = await runAttempt(String(queued.id), job, context).catch((error: unknown) => {
      const failure = server.explainError(error);
      log(`✗ ${job.request.callId}: ${failure.message}`);
      throw failure;
    });
    log(formatOutcome(job.request.callId, last));
    if (last || !leaving.aborted) return;
    await queued.moveToWait(token);
    throw new server.bullmq.WaitingError();
  };
  const tracked = (queued: QueuedJob<unknown>, token?: string): Promise<void> => {
    const work = processJob(queued, token).finally(() => running.delete(work));
    running.add(work);
    return work;
  };

  const workerOptions = { connection: redis, concurrency, autorun: false, ...TAKEOVER };
  const worker = new server.bullmq.Worker(QUEUE, tracked, workerOptions).on('error', () => undefined);
  const announce = (): Promise<unknown> => redis.set(WORKERS_KEY, '', 'PX', 4000);
  await worker
    .waitUntilReady()
    .then(announce)
    .catch(async (error: unknown) => {
      await worker.close(true).catch(() => undefined);
      redis.disconnect();
      throw server.explainError(error);
    });
  const storage = new WorkerStorage();
  redis.on('reconnecting', () => {
    if (reconnectedAt !== undefined) log(`Redis at ${server.name} does not answer. Calls at work go on.`);
    reconnectedAt = undefined;
  });
  redis.on('ready', () => {
    reconnectedAt = Date.now();
    log('Redis is back.');
  });
  const heartbeat$ = interval(1000).pipe(exhaustMap(() => announce().catch(() => undefined)));
  // BullMQ repeats a refused command at once, without end. A lost lock is no fault: the channel decides.
  const pauseOnFault$ = fromEvent(worker, 'error').pipe(
    filter((error) => redis.status === 'ready' && !/\block\b|Missing key/i.test(toError(error).message)),
    exhaustMap((error) => {
      log(server.explainError(error).message);
      return pauseBriefly(worker);
    }),
  );
  const upkeep = heartbeat$.subscribe();
  upkeep.add(pauseOnFault$.subscribe());
  void worker.run();
  log(`Taking calls from ${server.name}, ${concurrency} at a time, for the agent harness ${settings.agent}.`);

  await aborted(draining);
  log(`Taking no more calls, and finishing ${running.size}. Signal again to hand them back.`);
  const closed = worker.close().catch(() => undefined);
  // With Redis gone, BullMQ would wait for ever to close, and a result for ever to be sent.
  await Promise.race([
    Promise.allSettled(running),
    aborted(leaving).then(() => sleep(7000, undefined, { ref: false })),
  ]);
  await Promise.race([closed, sleep(3000, undefined, { ref: false })]);
  await Promise.race([Promise.allSettled(running), aborted(leaving)]);
  upkeep.unsubscribe();
  redis.disconnect();
  storage.remove();
}

async function pauseBriefly(worker: Worker): Promise<void> {
  await worker.pause(true);
  await sleep(PAUSE_MS, undefined, { ref: false });
  await worker.resume();
}

async function aborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, 'abort');
}

function formatOutcome(callId: string, last: WorkerMessage | undefined): string {
  if (last?.kind !== 'end') return `- ${callId}: ${last ? 'its coordinator sent no files' : 'not done here'}`;
  return last.error ? `✗ ${callId}: ${last.error.message}` : `● ${callId}`;
}
