import { randomUUID } from 'node:crypto';
import type { Redis } from 'ioredis';
import { HarnessError } from '../events/HarnessError';
import { Channel, type Entry, isFinal, KEPT_SECONDS, WORKERS_KEY } from './Channel';
import type { Link } from './Coordinator';
import type { Job } from './Job';

const POLL_MS = 1000;

/** What one look at a job found. */
export interface Look {
  entries: Entry[];
  hasWorker: boolean;
}

/** A job in the queue, as its coordinator sees it. */
export class Submission {
  readonly channel: Channel;
  private after = '0-1';
  /** How many workers have taken it. */
  private attempts = 0;

  private constructor(
    private readonly link: Link,
    private readonly key: string,
    private readonly jobId: string,
  ) {
    this.channel = new Channel(link.redis, jobId);
  }

  /** `key` is the same for a call in every rerun, and leads a resumed run to its job. */
  static of(link: Link, key: string): Submission {
    return new Submission(link, key, randomUUID());
  }

  /** The job that a killed run left under this key, if that is still at work or has a result. */
  static async find(link: Link, key: string): Promise<Submission | undefined> {
    const jobId = await link.redis.get(key);
    if (!jobId) return undefined;
    const found = new Submission(link, key, jobId);
    const [state, last, isStopped, isAtWork] = await Promise.all([
      link.queue.getJobState(jobId),
      found.channel.last(),
      found.channel.isAskedToStop(),
      found.channel.isAlive('worker'),
    ]);
    const isOfUse = last && !isStopped && (isFinal(last) || isAtWork || state === 'active');
    if (isOfUse) return found;
    found.attempts = last?.attempt ?? 0;
    await found.remove();
    return undefined;
  }

  async submit(job: Job): Promise<void> {
    const { redis, queue } = this.link;
    await Promise.all([redis.set(this.key, this.jobId, 'EX', KEPT_SECONDS), this.channel.open()]);
    await queue.add('call', job, {
      jobId: this.jobId,
      removeOnComplete: true,
      removeOnFail: { age: 3600, count: 100 },
    });
  }

  /** Waits a moment for entries, on a connection that is free to block. Fails when none can come any more. */
  async look(reader: Redis): Promise<Look> {
    const entries = await new Channel(reader, this.jobId).read(this.after, POLL_MS);
    const newest = entries.at(-1);
    if (newest) {
      [this.after, this.attempts] = [newest.id, newest.attempt];
      return { entries, hasWorker: true };
    }
    const { redis, queue } = this.link;
    const [state] = await Promise.all([queue.getJobState(this.jobId), this.channel.showLife('coordinator')]);
    // Asked after its state, since a job is removed once its last entry is written.
    const [last, workers] = await Promise.all([this.channel.last(), redis.exists(WORKERS_KEY)]);
    const isOver = state === 'unknown' || state === 'failed' || state === 'completed';
    if (last && !(isOver && last.id === this.after)) return { entries, hasWorker: workers > 0 };

    const reason = state === 'failed' ? (await queue.getJob(this.jobId))?.failedReason : undefined;
    if (reason?.startsWith('A worker refused')) throw new HarnessError('QUEUE_JOB_REFUSED', reason);
    throw lost(reason);
  }

  /** The tree that the job works on. */
  async tree(): Promise<string> {
    const tree = (await this.link.queue.getJob(this.jobId))?.data.files?.tree ?? '';
    if (/^[\da-f]+$/.test(tree)) return tree;
    throw lost();
  }

  /** Stops the agent, if one has started, and waits until its worker says that it is gone. */
  async stop(isPatient: () => boolean): Promise<void> {
    await this.channel.askToStop();
    // After an outage, BullMQ may take a job for a waiting one while its agent is still at work.
    if ((await this.link.queue.remove(this.jobId)) === 1 && !(await this.channel.isAlive('worker'))) return;
    for (
      let last = await this.channel.last();
      last && !isFinal(last) && isPatient();
      last = await this.channel.last()
    ) {
      this.attempts = last.attempt;
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  }

  async remove(): Promise<void> {
    const { redis, queue } = this.link;
    await Promise.all([redis.unlink(this.key), this.channel.remove(this.attempts), queue.remove(this.jobId)]);
  }
}

function lost(reason?: string): HarnessError {
  return new HarnessError(
    'QUEUE_JOB_LOST',
    reason
      ? `The workers lost the call, and their logs may say more: ${reason}`
      : 'Redis has lost the call: it was flushed, or restarted without its data. Run it with appendonly yes and maxmemory-policy noeviction.',
  );
}
