import { hostname } from 'node:os';
import type { Redis } from 'ioredis';
import { exhaustMap, interval } from 'rxjs';
import { defineHarness } from '../../harness/defineHarness';
import { requireScope } from '../../scope/findScope';
import { Channel, isFinal, type Message } from '../Channel';
import type { Job } from '../Job';
import type { Server } from '../Server';
import { lowered } from './Ceiling';
import { doJob, sentError, type WorkerSettings } from './doJob';
import { Home } from './Home';

const WATCH_MS = 500;
/** A call's messages stay in Redis until it ends. Past this, only its end is sent. */
const MAX_STREAMED = 32 * 2 ** 20;

export interface Attendance {
  server: Server;
  redis: Redis;
  home: Home;
  settings: WorkerSettings;
  /** Aborts when the worker must go at once. */
  leaving: AbortSignal;
}

/** Takes one job from its first message to its last. Gives that, unless the job is no longer this worker's to end. */
export async function attend(
  jobId: string,
  job: Job,
  { server, redis, home, settings, leaving }: Attendance,
): Promise<Message | undefined> {
  const channel = new Channel(redis, jobId);
  const before = await channel.last();
  if (!before || isFinal(before)) return undefined;
  const attempt = before.attempt + 1;
  const stop = new AbortController();
  const signal = AbortSignal.any([stop.signal, leaving]);

  let [count, streamed] = [0, 0];
  const write = (json: string): Promise<void> => channel.send(attempt, count++, json);
  const send = (message: Message): void => {
    if (streamed > MAX_STREAMED) return;
    let json = JSON.stringify(message);
    if ((streamed += json.length) > MAX_STREAMED)
      json = JSON.stringify({
        kind: 'status',
        message: 'The agent has said over 32 MB, so only its result will follow.',
      });
    write(json).catch((error: unknown) => stop.abort(server.failure(error)));
  };
  const fetch = (has: string[]): Promise<Buffer | undefined> => {
    const reader = server.connect();
    send({ kind: 'wants', has });
    return new Channel(reader, jobId)
      .receiveFiles(attempt, () => !signal.aborted)
      .finally(() => reader.disconnect());
  };

  // BullMQ may hand the job to another after an outage. The channel decides, not the lock: this attempt
  // goes on until a later one has written there, or nobody wants the call any more.
  const check = async (): Promise<void> => {
    const [last, isStopped] = await Promise.all([
      channel.last(),
      channel.isAskedToStop(),
      channel.showLife('worker'),
    ]);
    if (isStopped || last?.attempt !== attempt)
      stop.abort('its coordinator stopped it, or another worker has it');
  };
  send({ kind: 'taken', worker: `${hostname()}:${process.pid}` });
  await check();
  const watching = interval(WATCH_MS)
    .pipe(exhaustMap(() => check().catch(() => undefined)))
    .subscribe();

  let unmark: (() => void) | undefined;
  const run = (): Promise<Message> => {
    const scope = requireScope();
    unmark = home.mark(scope.run.id);
    const done = (attempt > 1 ? Home.clearDead() : Promise.resolve()).then(() =>
      doJob(lowered(job, settings), { settings, home, send, fetch }),
    );
    // Held whole, so that no checkout is left by a call that was stopped.
    scope.hold(done);
    return done;
  };
  const last = await defineHarness({ agents: {}, run, signal, history: false })
    .create()
    .on('harness:status', ({ message, metadata: { importance } }) =>
      send({ kind: 'status', message, importance }),
    )
    .run()
    .then(
      ({ result }) => result,
      (error: unknown): Message => ({ kind: 'end', error: sentError(error) }),
    );
  watching.unsubscribe();
  unmark?.();
  const isHandedBack = leaving.aborted;
  await Promise.all([isHandedBack || write(JSON.stringify(last)), channel.leave('worker')]);
  return isHandedBack ? undefined : last;
}
