import type * as BullMQ from 'bullmq';
import type { Redis } from 'ioredis';
import { HarnessError, toError } from '../events/HarnessError';
import { requirePeer } from '../options/requirePeer';
import { withoutPassword } from './withoutPassword';

const CONNECT_MS = 5000;
const PEERS = 'bullmq@6 ioredis@6';

const REMEDIES: [RegExp, string][] = [
  [
    /AUTH|WRONGPASS/,
    'Give its password in the URL, or in HARNESS_QUEUE_PASSWORD. A journal does not keep it.',
  ],
  [/NOPERM|can't access/, 'Allow its user: ~harness:* ~bull:harness:* +@all -@dangerous +info'],
  [/OOM/, 'Give Redis more memory, or raise its maxmemory.'],
];

/** The Redis server at a URL. Its password is in nothing that this says. */
export class Server {
  readonly name: string;
  readonly bullmq = requirePeer(() => require('bullmq') as typeof BullMQ, 'The queue', PEERS);
  private readonly ioredis = requirePeer(
    () => require('ioredis') as typeof import('ioredis'),
    'The queue',
    PEERS,
  );
  readonly #url: string;

  constructor(url: string) {
    this.name = withoutPassword(url);
    this.#url = new URL(url).href;
  }

  /** A connection that outlasts any outage: commands wait, and are sent again. Call `disconnect()` afterwards. */
  connect(): Redis {
    const retryStrategy = (tries: number): number => Math.min(tries * 100, 1000);
    const options = {
      maxRetriesPerRequest: null,
      retryStrategy,
      connectTimeout: CONNECT_MS,
      disconnectTimeout: 100,
    };
    // An outage is noticed by what does not answer.
    return new this.ioredis.Redis(this.#url, options).on('error', () => undefined);
  }

  /** The first connection, for which a wrong address or password fails at once. */
  async reach(): Promise<Redis> {
    const redis = this.connect();
    let timer: NodeJS.Timeout | undefined;
    try {
      await new Promise((resolve, reject) => {
        timer = setTimeout(() => reject(new Error(`no answer in ${CONNECT_MS / 1000} s`)), CONNECT_MS);
        redis.once('ready', resolve).once('error', reject);
      });
      return redis;
    } catch (error) {
      redis.disconnect();
      throw this.failure(error);
    } finally {
      clearTimeout(timer);
    }
  }

  /** No `cause` is kept: the error of a login holds the command, password and all. */
  failure(error: unknown): HarnessError {
    const { message, code } = toError(error) as NodeJS.ErrnoException;
    const remedy =
      REMEDIES.find(([sign]) => sign.test(message))?.[1] ?? 'Check the URL, and that Redis is running.';
    const why = (message.split(/\s*(?:\n|, with args|script: )/)[0] || (code ?? 'no reason')).replace(
      /\.$/,
      '',
    );
    return new HarnessError('QUEUE_UNREACHABLE', `Cannot use Redis at ${this.name}: ${why}. ${remedy}`);
  }
}
