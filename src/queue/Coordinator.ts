import { setTimeout as sleep } from 'node:timers/promises';
import { Mutex } from 'async-mutex';
import type { Queue } from 'bullmq';
import type { Redis } from 'ioredis';
import { HarnessError, toError } from '../events/HarnessError';
import type { OpenFolder } from '../git/openSnapshots';
import type { Run } from '../scope/Run';
import type { Scope } from '../scope/Scope';
import { openRunSnapshots } from '../workspace/Project';
import { Worktree } from '../workspace/Worktree';
import { type Job, QUEUE } from './Job';
import type { Server } from './Server';

export interface Link {
  redis: Redis;
  queue: Queue<Job>;
}

/** What the remote calls of one run share. It closes with the run. */
export class Coordinator {
  /** Patches are applied one at a time. */
  readonly turns = new Mutex();
  private linked?: Promise<Link>;
  private readonly folders = new Map<string, Promise<OpenFolder>>();
  private readonly chores = new Set<Promise<unknown>>();
  private readonly saidAt = new Map<string, number>();

  constructor(
    readonly server: Server,
    private readonly run: Run,
  ) {
    run.onClose(() => this.close());
  }

  link(): Promise<Link> {
    return (this.linked ??= this.server.reach().then(
      (redis) => {
        // Nobody reads BullMQ's own log of events.
        const queue = new this.server.bullmq.Queue<Job>(QUEUE, {
          connection: redis,
          streams: { events: { maxLen: 1 } },
        });
        return { redis, queue: queue.on('error', () => undefined) };
      },
      (error: unknown) => {
        this.linked = undefined;
        throw error;
      },
    ));
  }

  /** The snapshots of a call's workspace. They last, so that a resumed run can still send them. */
  async filesAt(dir: string, scope: Scope): Promise<OpenFolder> {
    const worktree = Worktree.of(scope);
    if (worktree?.top === dir && worktree.snapshots) {
      return { ...worktree.project, folder: '', snapshots: worktree.snapshots };
    }
    const opened = this.folders.get(dir) ?? openRunSnapshots(this.run, dir, { lasting: true });
    this.folders.set(dir, opened);
    return opened.catch((cause: unknown) => {
      const message = `Workers get their files through git, which cannot be done for ${dir}: ${toError(cause).message}.`;
      throw new HarnessError('INVALID_USAGE', message, { cause });
    });
  }

  /** Many calls notice one fault at once. It is news again after a while. */
  isNews(message: string): boolean {
    if (Date.now() - (this.saidAt.get(message) ?? 0) < 30_000) return false;
    this.saidAt.set(message, Date.now());
    return true;
  }

  /** Keeps the connection open until a call has ended. */
  track(work: Promise<unknown>): Promise<unknown> {
    const tracked = work.catch(() => undefined).finally(() => this.chores.delete(tracked));
    this.chores.add(tracked);
    return tracked;
  }

  /** The same for what follows a call, but only for so long: Redis may be gone. */
  finish(chore: Promise<unknown>, limitMs = 3000): Promise<unknown> {
    const over = new AbortController();
    return this.track(
      Promise.race([chore, sleep(limitMs, undefined, { signal: over.signal })]).finally(() => over.abort()),
    );
  }

  private async close(): Promise<void> {
    while (this.chores.size > 0) await Promise.all(this.chores);
    await Promise.allSettled(
      [...this.folders.values()].map(async (opened) => (await opened).snapshots.close()),
    );
    const link = await this.linked;
    if (!link) return;
    if (link.redis.status === 'ready')
      await this.finish(link.redis.unlink(link.queue.toKey('events')).then(() => link.queue.close()));
    link.redis.disconnect();
  }
}
