import { setTimeout as sleep } from 'node:timers/promises';
import type { Job as QueuedJob, Worker } from 'bullmq';
import { exhaustMap, filter, fromEvent, interval } from 'rxjs';
import { toError } from '../../events/HarnessError';
import { requireSupportedGit } from '../../git/git';
import { findAgentHarness } from '../../runners/findAgentHarness';
import { Channel, type Message, WORKERS_KEY } from '../Channel';
import { type Job, QUEUE, readJob } from '../Job';
import { Server } from '../Server';
import { attend } from './attend';
import type { WorkerSettings } from './doJob';
import { Home } from './Home';

/** The calls of a killed worker go to another in 10 to 15 seconds, and a call outlives three such deaths. */
const TAKEOVER = { lockDuration: 10_000, lockRenewTime: 2500, stalledInterval: 2500, maxStalledCount: 3 };
/** After an outage, every worker that lives has shown it within this time. */
const ROLL_CALL_MS = 3000;
const REST_MS = 3000;

export interface WorkerOptions extends WorkerSettings {
  url: string;
  concurrency: number;
  /** Take no more calls, and end once those at work have. */
  draining: AbortSignal;
  /** Stop the agents too, and hand their calls back. */
  leaving: AbortSignal;
  log(line: string): void;
}

/** Takes calls from a queue, until it is told to stop. */
export async function runWorker({
  url,
  concurrency,
  draining,
  leaving,
  log,
  ...settings
}: WorkerOptions): Promise<void> {
  const server = new Server(url);
  findAgentHarness(settings.agent, process.cwd());
  if (settings.access !== 'read') await requireSupportedGit('Workers that edit files', 'give --read-only');
  const redis = await server.reach();
  await Home.clearDead();
  const atWork = new Set<Promise<unknown>>();
  /** When Redis came back from its last outage. Absent during one. */
  let backAt: number | undefined = 0;

  // An outage outlasts BullMQ's locks, so it hands out again the calls of workers that are well.
  const mayBeAtWork = async ({ id, attemptsStarted }: QueuedJob<unknown>): Promise<boolean> =>
    attemptsStarted > 1 &&
    ((await new Channel(redis, String(id)).isAlive('worker')) ||
      Date.now() < (backAt ?? Infinity) + ROLL_CALL_MS);

  const take = async (queued: QueuedJob<unknown>, token?: string): Promise<void> => {
    let job: Job;
    try {
      job = readJob(queued.data);
    } catch (error) {
      log(toError(error).message);
      throw new server.bullmq.UnrecoverableError(toError(error).message);
    }
    if (await mayBeAtWork(queued)) {
      await queued.moveToDelayed(Date.now() + ROLL_CALL_MS, token);
      throw new server.bullmq.DelayedError();
    }
    log(`○ ${job.request.callId}`);
    const last = await attend(String(queued.id), job, { server, redis, home, settings, leaving }).catch(
      (error: unknown) => {
        const failure = server.failure(error);
        log(`✗ ${job.request.callId}: ${failure.message}`);
        throw failure;
      },
    );
    log(outcomeOf(job.request.callId, last));
    if (last || !leaving.aborted) return;
    await queued.moveToWait(token);
    throw new server.bullmq.WaitingError();
  };
  const tracked = (queued: QueuedJob<unknown>, token?: string): Promise<void> => {
    const work = take(queued, token).finally(() => atWork.delete(work));
    atWork.add(work);
    return work;
  };

  const worker = new server.bullmq.Worker(QUEUE, tracked, {
    connection: redis,
    concurrency,
    autorun: false,
    ...TAKEOVER,
  });
  worker.on('error', () => undefined);
  const announce = (): Promise<unknown> => redis.set(WORKERS_KEY, '', 'PX', 4000);
  await worker
    .waitUntilReady()
    .then(announce)
    .catch(async (error: unknown) => {
      await worker.close(true).catch(() => undefined);
      redis.disconnect();
      throw server.failure(error);
    });
  const home = new Home();
  redis.on('reconnecting', () => {
    if (backAt !== undefined) log(`Redis at ${server.name} does not answer. Calls at work go on.`);
    backAt = undefined;
  });
  redis.on('ready', () => {
    backAt = Date.now();
    log('Redis is back.');
  });
  const upkeep = interval(1000)
    .pipe(exhaustMap(() => announce().catch(() => undefined)))
    .subscribe();
  // BullMQ repeats a refused command at once, without end. A lost lock is no fault: the channel decides.
  const faults$ = fromEvent(worker, 'error').pipe(
    filter((error) => redis.status === 'ready' && !/\block\b|Missing key/i.test(toError(error).message)),
  );
  upkeep.add(
    faults$
      .pipe(
        exhaustMap((error) => {
          log(server.failure(error).message);
          return rest(worker);
        }),
      )
      .subscribe(),
  );
  void worker.run();
  log(`Taking calls from ${server.name}, ${concurrency} at a time, for the agent harness ${settings.agent}.`);

  await aborted(draining);
  log(`Taking no more calls, and finishing ${atWork.size}. Signal again to hand them back.`);
  const closed = worker.close().catch(() => undefined);
  // With Redis gone, BullMQ would wait for ever to close, and a result for ever to be sent.
  await Promise.race([
    Promise.allSettled(atWork),
    aborted(leaving).then(() => sleep(7000, undefined, { ref: false })),
  ]);
  await Promise.race([closed, sleep(3000, undefined, { ref: false })]);
  await Promise.race([Promise.allSettled(atWork), aborted(leaving)]);
  upkeep.unsubscribe();
  redis.disconnect();
  home.remove();
}

async function rest(worker: Worker): Promise<void> {
  await worker.pause(true);
  await sleep(REST_MS, undefined, { ref: false });
  await worker.resume();
}

function aborted(signal: AbortSignal): Promise<unknown> {
  return new Promise((resolve) =>
    signal.aborted ? resolve(undefined) : signal.addEventListener('abort', resolve),
  );
}

function outcomeOf(callId: string, last: Message | undefined): string {
  if (last?.kind !== 'end') return `- ${callId}: ${last ? 'its coordinator sent no files' : 'not done here'}`;
  return last.error ? `✗ ${callId}: ${last.error.message}` : `● ${callId}`;
}
