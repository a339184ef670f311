import { once } from 'node:events';
import type * as BullMQ from 'bullmq';
import type { Redis } from 'ioredis';
import { HarnessError, toError } from '../events/HarnessError';
import { requirePeer } from '../options/requirePeer';
import { withoutPassword } from './withoutPassword';

const CONNECT_MS = 5000;

const requireQueuePeer = <T>(load: () => T): T => requirePeer(load, 'The queue', 'bullmq@6 ioredis@6');

const REMEDIES: [RegExp, string][] = [
  [
    /AUTH|WRONGPASS/,
    'Give its password in the URL, or in HARNESS_QUEUE_PASSWORD. A journal does not keep it.',
  ],
  [/NOPERM|can't access/, 'Allow its user: ~harness:* ~bull:harness:* +@all -@dangerous +info'],
  [/OOM/, 'Give Redis more memory, or raise its maxmemory.'],
];

/** The Redis server at a URL. Its password appears in no name or error. */
export class Server {
  readonly name: string;
  readonly bullmq = requireQueuePeer(() => require('bullmq') as typeof BullMQ);
  private readonly ioredis = requireQueuePeer(() => require('ioredis') as typeof import('ioredis'));
  readonly #url: string;

  constructor(url: string) {
    this.name = withoutPassword(url);
    this.#url = new URL(url).href;
  }

  /** A connection that outlasts any outage: commands wait, and are sent again. Call `disconnect()` afterwards. */
  connect(): Redis {
    const redis = new this.ioredis.Redis(this.#url, {
      maxRetriesPerRequest: null,
      retryStrategy: (tries) => Math.min(tries * 100, 1000),
      connectTimeout: CONNECT_MS,
      disconnectTimeout: 100,
    });
    // An outage is detected by commands that get no answer.
    return redis.on('error', () => undefined);
  }

  /** The first connection, for which a wrong address or password fails at once. */
  async connectOrFail(): Promise<Redis> {
    const redis = this.connect();
    const signal = AbortSignal.timeout(CONNECT_MS);
    try {
      await once(redis, 'ready', { signal });
      return redis;
    } catch (error) {
      redis.disconnect();
      throw this.explainError(signal.aborted ? new Error(`no answer in ${CONNECT_MS / 1000} s`) : error);
    }
  }

  /** Adds a remedy to an error of Redis. It keeps no `cause`, since a login error holds the password. */
  explainError(error: unknown): HarnessError {
    const { message, code } = toError(error) as NodeJS.ErrnoException;
    const remedy =
      REMEDIES.find(([sign]) => sign.test(message))?.[1] ?? 'Check the URL, and that Redis is running.';
    const summary = message.split(/\s*(?:\n|, with args|script: )/)[0] || (code ?? 'no reason');
    const why = summary.replace(/\.$/, '');
    return new HarnessError('QUEUE_UNREACHABLE', `Cannot use Redis at ${this.name}: ${why}. ${remedy}`);
  }
}
