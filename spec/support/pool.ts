// A Redis server and workers of one's own, on loopback. Nothing here needs jest, so benchmarks use it too.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { BARE_PATH } from './gitUnderTest';

const CLI = join(__dirname, '..', '..', 'dist', 'cli', 'main.js');

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

export class Pool {
  readonly dir = realpathSync(mkdtempSync(join(tmpdir(), 'harness-pool-')));
  port = 0;
  url = '';
  redis;
  client: Redis;
  private redisArgs: string[] = [];
  private readonly started = [];

  async start({ password = '', args = [] } = {}) {
    this.port = await freePort();
    this.url = `redis://${password && `:${encodeURIComponent(password)}@`}127.0.0.1:${this.port}`;
    this.redisArgs = [
      '--bind',
      '127.0.0.1',
      '--port',
      `${this.port}`,
      '--dir',
      this.dir,
      '--save',
      '',
      '--appendonly',
      'yes',
      '--requirepass',
      password,
      ...args,
    ];
    await this.startRedis();
    this.client = new Redis(this.url).on('error', () => {});
    return this;
  }

  async startRedis() {
    this.redis = await this.launch('redis-server', this.redisArgs, {}, 'Ready to accept');
  }

  /** A worker with a folder, a home and a temporary folder of its own, whose agent harness is `script`. */
  async worker(script, { flags = [], env = {}, url = this.url, tmp = '' } = {}) {
    const cwd = mkdtempSync(join(this.dir, 'worker-'));
    mkdirSync(join(cwd, '.ko/agent-harnesses'), { recursive: true });
    writeFileSync(join(cwd, '.ko/agent-harnesses/script'), `#!/bin/sh\n${script}\n`);
    chmodSync(join(cwd, '.ko/agent-harnesses/script'), 0o755);
    tmp ||= mkdtempSync(join(this.dir, 'tmp-'));
    const bare = {
      PATH: BARE_PATH,
      HOME: cwd,
      TMPDIR: tmp,
      OUT: this.dir,
    };
    const args = [CLI, 'worker', '--queue', url, '--agent', 'script', ...flags];
    return {
      ...(await this.launch(process.execPath, args, { cwd, env: { ...bare, ...env } }, 'Taking calls')),
      tmp,
    };
  }

  async close() {
    this.client?.disconnect();
    for (const { child, ended } of this.started.reverse()) {
      // Two signals make a worker stop its agents. They differ, since two of a kind may arrive as one.
      // Redis can deadlock on a second one, and has nothing to save.
      const signals = child.spawnfile === 'redis-server' ? ['SIGKILL'] : ['SIGCONT', 'SIGTERM', 'SIGINT'];
      for (const signal of signals) child.kill(signal);
      await ended;
    }
    rmSync(this.dir, { recursive: true, force: true });
  }

  private async launch(file, args, options, readyText) {
    const child = spawn(file, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
    const ended = once(child, 'close').then(([status]) => status);
    let log = '';
    this.started.push({ child, ended });
    await new Promise((resolve, reject) => {
      for (const stream of [child.stdout, child.stderr])
        stream.on('data', (text) => (log += text).includes(readyText) && resolve(undefined));
      void ended.then(() => reject(new Error(`${file} ended: ${log}`)));
    });
    return { child, ended, log: () => log };
  }
}
