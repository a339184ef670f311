import { setTimeout as sleep } from 'node:timers/promises';
import type { Job as QueuedJob } from 'bullmq';
import { exhaustMap, timer } from 'rxjs';
import { toError } from '../../events/HarnessError';
import { findAgentHarness } from '../../runners/findAgentHarness';
import { type Message, WORKERS_KEY } from '../Channel';
import { type Job, QUEUE, readJob } from '../Job';
import { Server } from '../Server';
import { attend } from './attend';
import type { WorkerSettings } from './doJob';
import { Home } from './Home';

/** The calls of a killed worker go to another in 10 to 15 seconds, and a call outlives three such deaths. */
const TAKEOVER = { lockDuration: 10_000, lockRenewTime: 2500, stalledInterval: 2500, maxStalledCount: 3 };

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
  const redis = await server.reach();
  await Home.clearDead();
  const home = new Home();
  const atWork = new Set<Promise<unknown>>();

  const take = async (queued: QueuedJob<unknown>, token?: string): Promise<void> => {
    let job: Job;
    try {
      job = readJob(queued.data);
    } catch (error) {
      log(toError(error).message);
      throw new server.bullmq.UnrecoverableError(toError(error).message);
    }
    log(`○ ${job.request.callId}`);
    const last = await attend(String(queued.id), job, { server, redis, home, settings, leaving });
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

  const worker = new server.bullmq.Worker(QUEUE, tracked, { connection: redis, concurrency, ...TAKEOVER });
  worker.on('error', (error) => redis.status === 'ready' && log(server.failure(error).message));
  let isUp = true;
  redis.on(
    'reconnecting',
    () => isUp && ((isUp = false), log(`Redis at ${server.name} does not answer. Calls at work go on.`)),
  );
  redis.on('ready', () => ((isUp = true), log('Redis is back.')));
  const presence = timer(0, 1000)
    .pipe(exhaustMap(() => redis.set(WORKERS_KEY, '', 'PX', 4000).catch(() => undefined)))
    .subscribe();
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
  presence.unsubscribe();
  redis.disconnect();
  home.remove();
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
