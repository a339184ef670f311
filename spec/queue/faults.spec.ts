import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Channel } from '../../src/queue/Channel';
import { bareEnv, CLI, filesOf, harness, read, start, until } from '../support/exec';
import { repository, write } from '../support/folders';
import { freePort } from '../support/pool';
import { describeWith } from '../support/programs';
import { calling, keysOfCalls, OBEY, startPool, WAIT, waitingAgent } from './remote';

const WORK = `echo started >> "$OUT/calls"; echo once >> a; ${WAIT}; echo done`;
const go = (pool) => write(pool.dir, { go: '' });
const callsOf = (pool) => read(pool.dir, 'calls').split('\n').length - 1;

/** A call that has reached its worker, and waits there. */
async function midCall(options?) {
  const [pool, cwd] = [await startPool(), repository({ a: '' })];
  const worker = await pool.worker(OBEY);
  const call = calling(pool, cwd, WORK, options);
  const ended = call.harness.run().then(
    ({ result }) => result[0].trim(),
    (error) => error.code,
  );
  return { pool, cwd, worker, ...call, ended, agent: await waitingAgent(pool) };
}

describeWith('redis-server')('when a worker', () => {
  it('is killed, another stops its agent and takes over, and the change is applied once', async () => {
    const { pool, cwd, worker, hears, ended, agent } = await midCall();
    await pool.worker(OBEY, { tmp: worker.tmp });
    worker.child.kill('SIGKILL');
    await hears('starts the call afresh');
    await until(() => callsOf(pool) === 2);
    expect(agent.isAlive()).toBe(false);
    go(pool);
    expect([await ended, read(cwd, 'a'), readdirSync(worker.tmp).length]).toEqual(['done', 'once\n', 1]);
  });

  it('was only frozen, it gives way to the one that took over', async () => {
    const { pool, cwd, worker, ended, agent } = await midCall();
    await pool.worker(OBEY);
    worker.child.kill('SIGSTOP');
    await until(() => callsOf(pool) === 2);
    worker.child.kill('SIGCONT');
    await until(() => !agent.isAlive());
    go(pool);
    expect([await ended, read(cwd, 'a')]).toEqual(['done', 'once\n']);
  });

  it('gets SIGTERM, it finishes its call and leaves nothing', async () => {
    const { pool, worker, ended } = await midCall();
    worker.child.kill('SIGTERM');
    await until(() => worker.log().includes('finishing 1'));
    go(pool);
    expect([await ended, await worker.ended, readdirSync(worker.tmp)]).toEqual(['done', 0, []]);
  });

  it('gets a second signal, it hands its call back', async () => {
    const { pool, cwd, worker, ended, agent } = await midCall();
    for (const signal of ['SIGTERM', 'SIGINT'] as const) worker.child.kill(signal);
    expect([await worker.ended, agent.isAlive(), readdirSync(worker.tmp)]).toEqual([0, false, []]);
    go(pool);
    await pool.worker(OBEY);
    expect([await ended, read(cwd, 'a')]).toEqual(['done', 'once\n']);
  });

  it('is not there, the run says so, and goes on once one is', async () => {
    const pool = await startPool();
    const { harness, hears } = calling(pool, repository(), 'printf hi');
    const ended = harness.run();
    await hears('No worker is at');
    await pool.worker(OBEY);
    expect((await ended).result).toEqual(['hi']);
  });

  it('never comes, the call fails and is taken out of the queue', async () => {
    const pool = await startPool();
    await expect(
      calling(pool, repository(), 'x', { queue: { patienceMs: 1000 } }).harness.run(),
    ).rejects.toMatchObject({ code: 'QUEUE_NO_WORKER' });
    expect(await keysOfCalls(pool)).toEqual([]);
  });
});

describeWith('redis-server')('when the coordinator', () => {
  it('aborts, the remote agent is gone before the run settles', async () => {
    const { pool, cwd, harness, ended, agent } = await midCall();
    harness.abort();
    expect([await ended, agent.isAlive(), read(cwd, 'a')]).toEqual(['ABORTED', false, '']);
    await until(async () => (await keysOfCalls(pool)).length === 0);
  });

  it.each([
    ['running', []],
    ['done', []],
    ['running', ['--parallel', '2']],
  ])('is killed, resume takes up a call that is %s %j', async (state, flags) => {
    const pool = await startPool();
    const worker = await pool.worker(WORK);
    const [dir, env] = [repository({ 'tasks.md': '- [ ] T1 [P] one\n', a: '' }), bareEnv()];
    const first = start(
      process.execPath,
      [CLI, 'run', 'tasks.md', '--no-review', '--queue', pool.url, ...flags],
      { cwd: dir, env },
    );
    await waitingAgent(pool);
    first.child.kill('SIGKILL');
    await first.ended;
    if (state === 'done') await until(() => (go(pool), worker.log().includes('●')));

    const second = start(process.execPath, [CLI, 'resume'], { cwd: dir, env });
    await until(() => second.output.stdout.includes('still with its worker'));
    go(pool);
    expect([(await second.ended).status, filesOf(dir), callsOf(pool)]).toEqual([
      0,
      { 'tasks.md': '- [x] T1 [P] one\n', a: 'once\n' },
      1,
    ]);
    await until(async () => (await keysOfCalls(pool)).length === 0);
  });

  it('is dead before a worker has the files, no agent starts until it is resumed', async () => {
    const pool = await startPool();
    const dir = repository({ 'tasks.md': '- [ ] T1 one\n', a: '' });
    const first = start(process.execPath, [CLI, 'run', 'tasks.md', '--no-review', '--queue', pool.url], {
      cwd: dir,
    });
    await until(() => first.output.stdout.includes('No worker'));
    first.child.kill('SIGKILL');
    go(pool);
    const worker = await pool.worker(WORK);
    await until(() => worker.log().includes('sent no files'));
    expect([(await harness(dir, ['resume'])).status, read(dir, 'a'), callsOf(pool)]).toEqual([
      0,
      'once\n',
      1,
    ]);
  });
});

describeWith('redis-server')('a worker that asks a long-dead coordinator for files', () => {
  it('gives up at its first look, so that other calls get their turn', async () => {
    const pool = await startPool();
    const channel = new Channel(pool.client, 'job');
    await channel.open();
    await channel.leave('coordinator');
    const isWanted = jest.fn(() => true);
    expect([await channel.receiveFiles(1, isWanted), isWanted.mock.calls.length]).toEqual([undefined, 1]);
  });
});

describeWith('redis-server')('when Redis', () => {
  const kill = ({ redis }) => (redis.child.kill('SIGKILL'), redis.ended);

  it('is restarted, a call that ended meanwhile is not lost', async () => {
    const { pool, cwd, hears, ended, agent } = await midCall();
    await kill(pool);
    go(pool);
    await Promise.all([hears('does not answer'), until(() => !agent.isAlive())]);
    await pool.startRedis();
    expect([await ended, read(cwd, 'a'), callsOf(pool)]).toEqual(['done', 'once\n', 1]);
  });

  /** A call at work through an outage that outlasts its lock, which BullMQ has then handed out again. */
  async function afterLongOutage() {
    const call = await midCall();
    const { pool } = call;
    const other = await pool.worker(OBEY);
    const [lock] = await pool.client.keys('bull:*:lock');
    await kill(pool);
    await sleep(10_500);
    await pool.startRedis();
    await until(
      async () => Number(await pool.client.hget(lock.replace(/:lock$/, ''), 'ats')) > 2 || callsOf(pool) > 1,
    );
    return { ...call, other };
  }

  it('is away for longer than a lock holds, a living call is not started afresh', async () => {
    const { pool, cwd, worker, other, ended } = await afterLongOutage();
    go(pool);
    expect([await ended, read(cwd, 'a'), callsOf(pool)]).toEqual(['done', 'once\n', 1]);
    await until(async () => (await keysOfCalls(pool)).length === 0);
    expect(worker.log() + other.log()).not.toContain('lock');
  });

  it('was away that long, a call is still taken over once its worker dies', async () => {
    const { pool, cwd, worker, ended } = await afterLongOutage();
    worker.child.kill('SIGKILL');
    go(pool);
    expect([await ended, read(cwd, 'a'), callsOf(pool)]).toEqual(['done', 'once\n', 2]);
  });

  it('is full, the call fails with the remedy, and makes room', async () => {
    const [pool, cwd] = [await startPool(), repository({ a: '' })];
    await pool.worker(OBEY);
    const failed = calling(pool, cwd, WORK)
      .harness.run()
      .catch((error) => error.message);
    await waitingAgent(pool);
    await pool.client.config('SET', 'maxmemory', '1');
    go(pool);
    expect(await failed).toMatch(/OOM.*more memory/);
    await until(async () => (await pool.client.keys('harness:[cj]*')).length === 0);
  });

  const USER = ['on', '>word', '~harness:*', '~bull:harness:*', '+@all', '-@dangerous', '+info'];
  const withUser = async (...more) => {
    const pool = await startPool({ args: ['--user', 'ann', ...USER, ...more] });
    return { pool, url: `redis://ann:word@127.0.0.1:${pool.port}/3` };
  };

  it.each(['-info', 'resetkeys'])(
    'gives its user too little (%s), a worker says so and ends',
    async (rule) => {
      const { url } = await withUser(rule);
      expect(await harness(repository(), ['worker', '--queue', url])).toMatchObject({
        status: 1,
        stderr: expect.stringContaining(`Allow its user: ${USER.slice(2).join(' ')}`),
      });
    },
  );

  it('refuses a worker for a while, that rests between tries, and then goes on', async () => {
    const { pool, url } = await withUser();
    const worker = await pool.worker(OBEY, { url });
    await pool.client.acl('SETUSER', 'ann', '-@scripting');
    await pool.client.select(3);
    await pool.client.zadd('bull:harness:marker', 0, '0');
    await until(() => worker.log().split('NOPERM').length > 2);
    await pool.client.acl('SETUSER', 'ann', '+@scripting');
    expect((await calling({ url }, repository(), 'printf hi').harness.run()).result).toEqual(['hi']);
    expect(Number(/errorstat_NOPERM:count=(\d+)/.exec(await pool.client.info('errorstats'))[1])).toBeLessThan(
      30,
    );
  });

  it('comes back without its data, the call fails and its agent is stopped', async () => {
    const { pool, ended, agent } = await midCall();
    await kill(pool);
    rmSync(join(pool.dir, 'appendonlydir'), { recursive: true });
    await pool.startRedis();
    expect(await ended).toBe('QUEUE_JOB_LOST');
    await until(() => !agent.isAlive());
  });

  it.each(['SIGKILL', 'SIGSTOP'])('stays away after %s, the call fails', async (signal) => {
    const { pool, ended } = await midCall({ queue: { patienceMs: 1000 } });
    pool.redis.child.kill(signal);
    expect(await ended).toBe('QUEUE_UNREACHABLE');
  });

  it('is not there, a run and a worker say so at once', async () => {
    const url = `redis://127.0.0.1:${await freePort()}`;
    const dir = repository({ 'tasks.md': '- [ ] T1 one\n' });
    const refusal = { status: 1, stderr: expect.stringMatching(/Cannot use Redis at .*ECONNREFUSED/) };
    expect([
      await harness(dir, ['run', 'tasks.md', '--queue', url]),
      await harness(dir, ['worker', '--queue', url]),
    ]).toMatchObject([refusal, refusal]);
  });
});
