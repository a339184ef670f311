import type { Redis } from 'ioredis';
import type { ErrorCode } from '../events/HarnessError';
import type { EventMetadata } from '../events/HarnessEvent';
import type { RunnerEvent, SessionEnd, Usage } from '../events/RunnerEvent';

/** A message from a worker to the coordinator. Each attempt begins with `taken`. */
export type WorkerMessage =
  | { kind: 'taken'; worker: string }
  /** Asks for the job's files. `has` lists trees that the worker holds already. */
  | { kind: 'wants'; has: string[] }
  /** `dir` is the worker's own path to the workspace. */
  | { kind: 'ready'; dir: string }
  | { kind: 'event'; event: RunnerEvent }
  | { kind: 'status'; message: string; importance?: EventMetadata['importance'] }
  /** `unconfirmed` is a patch to save but not apply, since git failed on the worker. */
  | { kind: 'end'; patch?: string; unconfirmed?: string; result?: SessionEnd; error?: SentError }
  /** No agent has started, since the coordinator sent no files. */
  | { kind: 'abandoned' };

export type EndMessage = Extract<WorkerMessage, { kind: 'end' }>;

export interface SentError {
  code: ErrorCode;
  message: string;
  until?: number;
  usage?: Usage;
}

export interface Entry {
  id: string;
  attempt: number;
  json: string;
}

/** How long the keys of a killed run stay in Redis. */
export const KEPT_SECONDS = 3 * 86_400;
export const WORKERS_KEY = 'harness:workers';
const CHUNK_BYTES = 1 << 20;
const FILES_SECONDS = 3600;
/** How long a heartbeat lasts. A worker's expires before BullMQ's lock, so it delays no takeover. */
const HEARTBEAT_SECONDS = { worker: 5, coordinator: 10 };

type Party = keyof typeof HEARTBEAT_SECONDS;

/**
 * The keys of one job. Its messages are a Redis stream whose ids are `attempt-count`, and Redis takes only
 * rising ids. So a write that is sent twice lands once, and a worker that was replaced can write no more.
 */
export class Channel {
  private readonly messages: string;

  constructor(
    private readonly redis: Redis,
    jobId: string,
  ) {
    this.messages = `harness:job:${jobId}`;
  }

  async open(): Promise<void> {
    await Promise.all([
      this.redis.xadd(this.messages, '0-1', 'json', '{}').catch(ignoreStaleId),
      this.redis.expire(this.messages, KEPT_SECONDS),
      this.heartbeat('coordinator'),
    ]);
  }

  /** Does nothing once the channel is gone, so a late worker leaves no key behind. */
  async send(attempt: number, count: number, json: string): Promise<void> {
    await this.redis
      .xadd(this.messages, 'NOMKSTREAM', `${attempt}-${count}`, 'json', json)
      .catch(ignoreStaleId);
  }

  /** Waits for entries, and so needs a connection to itself. */
  async read(after: string, waitMs: number): Promise<Entry[]> {
    const reply = await this.redis.xread('COUNT', 500, 'BLOCK', waitMs, 'STREAMS', this.messages, after);
    return reply?.[0]?.[1].map(parseEntry) ?? [];
  }

  /** The latest entry, or `undefined` once the channel is removed. */
  async last(): Promise<Entry | undefined> {
    return (await this.redis.xrevrange(this.messages, '+', '-', 'COUNT', 1)).map(parseEntry)[0];
  }

  async askToStop(): Promise<void> {
    await this.redis.set(this.key('stop'), '', 'EX', 60);
  }

  async isAskedToStop(): Promise<boolean> {
    return (await this.redis.exists(this.key('stop'))) > 0;
  }

  /** A full Redis refuses this write. The error is ignored, so that reading can go on. */
  async heartbeat(party: Party): Promise<void> {
    await this.redis.set(this.key(party), '', 'EX', HEARTBEAT_SECONDS[party]).catch(() => undefined);
  }

  async isAlive(party: Party): Promise<boolean> {
    return (await this.redis.exists(this.key(party))) > 0;
  }

  async leave(party: Party): Promise<void> {
    await this.redis.unlink(this.key(party));
  }

  /** Announces the files at once, then sends their git pack in chunks. An empty chunk marks the end. */
  async sendFiles(
    attempt: number,
    pack: () => Promise<Buffer>,
    guard: (write: () => Promise<unknown>) => Promise<unknown>,
  ): Promise<void> {
    const key = this.key(`files:${attempt}`);
    let count = 0;
    const add = (bytes: Buffer | string): Promise<unknown> =>
      guard(() =>
        Promise.all([
          this.redis.xadd(key, `1-${count++}`, 'bytes', bytes).catch(ignoreStaleId),
          this.redis.expire(key, FILES_SECONDS),
        ]),
      );
    const [, bytes] = await Promise.all([add('coming'), pack()]);
    for (let at = 0; at < bytes.length; at += CHUNK_BYTES) await add(bytes.subarray(at, at + CHUNK_BYTES));
    await add('');
  }

  /** Returns the pack, unless it stops coming or `isWanted` turns false. Needs a connection to itself. */
  async receiveFiles(attempt: number, isWanted: () => boolean): Promise<Buffer | undefined> {
    const key = this.key(`files:${attempt}`);
    const pieces: Buffer[] = [];
    // A live coordinator answers at once, but may need minutes to pack a large repository.
    for (let silent = 0; silent < (pieces.length === 0 ? 10 : 300) && isWanted();) {
      const after = pieces.length === 0 ? '0-0' : `1-${pieces.length - 1}`;
      const entries =
        (await this.redis.xreadBuffer('COUNT', 8, 'BLOCK', 1000, 'STREAMS', key, after))?.[0]?.[1] ?? [];
      pieces.push(...entries.map(([, [, bytes]]) => bytes as Buffer));
      silent = entries.length > 0 ? 0 : silent + 1;
      if (pieces.at(-1)?.length === 0) break;
      // Other calls wait their turn behind this one, and a killed run may have left many.
      if (pieces.length === 0 && !(await this.isAlive('coordinator'))) break;
    }
    await this.redis.unlink(key);
    return pieces.at(-1)?.length === 0 ? Buffer.concat(pieces.slice(1)) : undefined;
  }

  async remove(attempts: number): Promise<void> {
    const files = Array.from({ length: attempts }, (_, at) => `files:${at + 1}`);
    const keys = ['stop', 'worker', 'coordinator', ...files].map((name) => this.key(name));
    await this.redis.unlink(this.messages, ...keys);
  }

  private key(name: string): string {
    return `${this.messages}:${name}`;
  }
}

export function isFinal({ json }: Entry): boolean {
  return /^\{"kind":"(end|abandoned)"/.test(json);
}

function parseEntry([id, [, json = '{}']]: [string, string[]]): Entry {
  return { id, attempt: parseInt(id, 10), json };
}

function ignoreStaleId(error: Error): void {
  if (!error.message.includes('equal or smaller')) throw error;
}
