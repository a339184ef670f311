import { randomUUID } from 'node:crypto';
import type { Redis } from 'ioredis';
import { HarnessError } from '../events/HarnessError';
import { Channel, type Entry, isFinal, KEPT_SECONDS, WORKERS_KEY } from './Channel';
import type { Connection } from './Coordinator';
import type { Job } from './Job';

const POLL_MS = 1000;

/** A job in the queue, as its coordinator sees it. */
export class Submission {
  readonly channel: Channel;
  private lastReadId = '0-1';
  /** How many workers have taken it. */
  private attempts = 0;

  /** @param key The same for a call in every rerun, so that a resumed run finds its job. */
  constructor(
    private readonly connection: Connection,
    private readonly key: string,
    private readonly jobId: string = randomUUID(),
  ) {
    this.channel = new Channel(connection.redis, jobId);
  }

  /** Finds the job that a killed run left under this key, if it is still running or has a result. */
  static async find(connection: Connection, key: string): Promise<Submission | undefined> {
    const jobId = await connection.redis.get(key);
    if (!jobId) return undefined;
    const found = new Submission(connection, key, jobId);
    const [state, last, isStopped, hasLiveWorker] = await Promise.all([
      connection.queue.getJobState(jobId),
      found.channel.last(),
      found.channel.isAskedToStop(),
      found.channel.isAlive('worker'),
    ]);
    if (last && !isStopped && (isFinal(last) || hasLiveWorker || state === 'active')) return found;
    found.attempts = last?.attempt ?? 0;
    await found.remove();
    return undefined;
  }

  async submit(job: Job): Promise<void> {
    const { redis, queue } = this.connection;
    await Promise.all([redis.set(this.key, this.jobId, 'EX', KEPT_SECONDS), this.channel.open()]);
    await queue.add('call', job, {
      jobId: this.jobId,
      removeOnComplete: true,
      removeOnFail: { age: 3600, count: 100 },
    });
  }

  /** Waits a moment for entries, on a connection that is free to block. Fails when none can come any more. */
  async poll(reader: Redis): Promise<{ entries: Entry[]; hasWorker: boolean }> {
    const entries = await new Channel(reader, this.jobId).read(this.lastReadId, POLL_MS);
    const newest = entries.at(-1);
    if (newest) {
      [this.lastReadId, this.attempts] = [newest.id, newest.attempt];
      return { entries, hasWorker: true };
    }
    const { redis, queue } = this.connection;
    const [state] = await Promise.all([queue.getJobState(this.jobId), this.channel.heartbeat('coordinator')]);
    // Read after the state, since a job is removed once its last entry is written.
    const [last, workers] = await Promise.all([this.channel.last(), redis.exists(WORKERS_KEY)]);
    const isOver = state === 'unknown' || state === 'failed' || state === 'completed';
    if (last && !(isOver && last.id === this.lastReadId)) return { entries, hasWorker: workers > 0 };

    const reason = state === 'failed' ? (await queue.getJob(this.jobId))?.failedReason : undefined;
    if (reason?.startsWith('A worker refused')) throw new HarnessError('QUEUE_JOB_REFUSED', reason);
    throw jobLost(reason);
  }

  async tree(): Promise<string> {
    const tree = (await this.connection.queue.getJob(this.jobId))?.data.files?.tree ?? '';
    if (/^[\da-f]+$/.test(tree)) return tree;
    throw jobLost();
  }

  /** Stops the agent, if one has started, and waits for its worker's last message. */
  async stop(deadline: number): Promise<void> {
    await this.channel.askToStop();
    // After an outage, BullMQ may list a job as waiting while its agent is still running.
    const isRemoved = (await this.connection.queue.remove(this.jobId)) === 1;
    if (isRemoved && !(await this.channel.isAlive('worker'))) return;
    let last = await this.channel.last();
    while (last && !isFinal(last) && Date.now() < deadline) {
      this.attempts = last.attempt;
      await new Promise((resolve) => setTimeout(resolve, 50));
      last = await this.channel.last();
    }
  }

  async remove(): Promise<void> {
    const { redis, queue } = this.connection;
    await Promise.all([redis.unlink(this.key), this.channel.remove(this.attempts), queue.remove(this.jobId)]);
  }
}

function jobLost(reason?: string): HarnessError {
  const message = reason
    ? `The workers lost the call, and their logs may say more: ${reason}`
    : 'Redis has lost the call: it was flushed, or restarted without its data. Run it with appendonly yes and maxmemory-policy noeviction.';
  return new HarnessError('QUEUE_JOB_LOST', message);
}
