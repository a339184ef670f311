import { Mutex } from 'async-mutex';
import type { Queue } from 'bullmq';
import type { Redis } from 'ioredis';
import { firstValueFrom, race, timer } from 'rxjs';
import { HarnessError, toError } from '../events/HarnessError';
import type { OpenFolder } from '../git/openSnapshots';
import { status } from '../scope/publish';
import type { Run } from '../scope/Run';
import type { Scope } from '../scope/Scope';
import { openRunSnapshots } from '../workspace/Project';
import { Worktree } from '../workspace/Worktree';
import { type Job, QUEUE } from './Job';
import type { Server } from './Server';

export interface Connection {
  redis: Redis;
  queue: Queue<Job>;
}

/** What the remote calls of one run share. It closes with the run. */
export class Coordinator {
  readonly patchMutex = new Mutex();
  private connecting?: Promise<Connection>;
  private readonly folders = new Map<string, Promise<OpenFolder>>();
  private readonly pending = new Set<Promise<unknown>>();
  private readonly reportedAt = new Map<string, number>();

  constructor(
    readonly server: Server,
    private readonly run: Run,
  ) {
    run.onClose(() => this.close());
  }

  connection(): Promise<Connection> {
    return (this.connecting ??= this.server.connectOrFail().then(
      (redis) => {
        // Nobody reads BullMQ's own log of events.
        const queue = new this.server.bullmq.Queue<Job>(QUEUE, {
          connection: redis,
          streams: { events: { maxLen: 1 } },
        });
        return { redis, queue: queue.on('error', () => undefined) };
      },
      (error: unknown) => {
        this.connecting = undefined;
        throw error;
      },
    ));
  }

  /** Opens the snapshots of a call's workspace. They outlast the run, so that a resume can still send them. */
  async openFolder(dir: string, scope: Scope): Promise<OpenFolder> {
    const worktree = Worktree.of(scope);
    if (worktree?.top === dir && worktree.snapshots) {
      return { ...worktree.project, folder: '', snapshots: worktree.snapshots };
    }
    const opened = this.folders.get(dir) ?? openRunSnapshots(this.run, dir, { persistent: true });
    this.folders.set(dir, opened);
    return opened.catch((cause: unknown) => {
      const message = `Workers get their files through git, which cannot be done for ${dir}: ${toError(cause).message}.`;
      throw new HarnessError('INVALID_USAGE', message, { cause });
    });
  }

  /** Publishes a status, at most once in 30 s, since many calls notice the same fault. */
  readonly reportFault = (message: string): void => {
    if (Date.now() - (this.reportedAt.get(message) ?? 0) < 30_000) return;
    this.reportedAt.set(message, Date.now());
    status(message);
  };

  /** Keeps the connection open until `work` has settled. */
  track(work: Promise<unknown>): Promise<unknown> {
    const tracked = work.catch(() => undefined).finally(() => this.pending.delete(tracked));
    this.pending.add(tracked);
    return tracked;
  }

  /** `track` for cleanup, with a time limit, since Redis may be down. */
  trackCleanup(cleanup: Promise<unknown>, limitMs = 3000): Promise<unknown> {
    return this.track(firstValueFrom(race(cleanup, timer(limitMs))));
  }

  private async close(): Promise<void> {
    while (this.pending.size > 0) await Promise.all(this.pending);
    await Promise.allSettled(
      [...this.folders.values()].map(async (opened) => (await opened).snapshots.close()),
    );
    const connection = await this.connecting;
    if (!connection) return;
    const { redis, queue } = connection;
    if (redis.status === 'ready')
      await this.trackCleanup(redis.unlink(queue.toKey('events')).then(() => queue.close()));
    redis.disconnect();
  }
}
