import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setInterval as every, setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { defineHarness } from '@openharness/sdk';
import { expectRun } from '@openharness/sdk/testing';
import pRetry from 'p-retry';
import { concatMap, debounceTime, interval, NEVER, of, take, timeout, timer } from 'rxjs';
import { runVirtually } from '../../src/testing/runVirtually';
import { folder } from '../support/folders';

const harnessOf = (run) => defineHarness({ agents: {}, run }).create();
const run = (body) => runVirtually(harnessOf(body));

const clocks = () => [setTimeout, setInterval, setImmediate, Date, performance, sleep, AbortSignal.timeout];
const real = clocks();
afterEach(() => clocks().forEach((clock, index) => expect(clock).toBe(real[index])));

it.each<[string, number, () => unknown]>([
  ['setTimeout', 5000, () => new Promise((resolve) => setTimeout(resolve, 5000))],
  ['promisify(setTimeout)', 5000, () => promisify(setTimeout)(5000)],
  ['setImmediate', 0, () => new Promise((resolve) => setImmediate(resolve))],
  ['timers/promises', 5000, () => sleep(2000).then(() => sleep(3000))],
  ['an interval of timers/promises', 5000, () => every(5000)[Symbol.asyncIterator]().next()],
  ['AbortSignal.timeout', 5000, () => once(AbortSignal.timeout(5000), 'abort')],
  ['interval and debounceTime', 3000, () => interval(1000).pipe(take(3), debounceTime(10))],
  ['timeout', 5000, () => NEVER.pipe(timeout({ first: 5000, with: () => of(1) }))],
  ['a delay of 0 after a timer', 10, () => timer(10).pipe(concatMap(() => timer(0)))],
  ['p-retry', 7000, () => pRetry((attempt) => (attempt < 4 ? Promise.reject(new Error('no')) : 1))],
])('drives %s', async (_, duration, body) => {
  const outcome = await run(body);
  expect([outcome.error, outcome.duration]).toEqual([undefined, duration]);
});

it('moves Date and performance.now', async () => {
  const { result } = await run(async () => {
    const [date, now] = [new Date(), performance.now()];
    await sleep(86_400_000);
    return [Date.now() - +date, performance.now() - now];
  });
  expect(result).toEqual([86_400_000, 86_400_000]);
});

it.each(['setTimeout', 'setInterval', 'setImmediate'])('keeps the task of a %s callback', async (name) => {
  const { events } = await run(({ task, emit }) => {
    const work = (id) => new Promise((done) => globalThis[name](() => done(emit('ping', { id })), 10));
    return Promise.all(['A', 'B'].map((id) => task(id, () => work(id))));
  });
  const pings = events.filter(({ topic }) => topic === 'ping');
  expect(pings.map(({ id, metadata }) => id + metadata.taskId)).toEqual(['AA', 'BB']);
});

it('stands still for files and short processes, so that no timeout beats them', async () => {
  const file = join(folder(), 'a.txt');
  const work = async () => {
    await writeFile(file, 'a');
    await sleep(5);
    const { stdout } = await promisify(execFile)('echo', ['b']);
    return (await readFile(file, 'utf8')) + stdout;
  };
  expect(await run(() => Promise.race([work(), sleep(6, 'late')]))).toMatchObject({
    result: 'ab\n',
    duration: 5,
  });
});

describe('gives up on', () => {
  it('a run that can never finish, and says what is open', async () => {
    const stuck = run(async ({ task }) => {
      await task('T1', () => sleep(60_000));
      await task('T2', () => new Promise(() => {}));
    });
    await expect(stuck).rejects.toThrow(/^At 1m, the run can never finish.*\nStill open:\n.*'T2' }$/);
  });

  it('an endless interval', () =>
    expect(run(() => interval(1000))).rejects.toMatchObject({
      code: 'RUN_STUCK',
      message: expect.stringContaining('100000 timers and 27h 46m 40s'),
    }));

  it('slow real I/O, and aborts it', async () => {
    let closed;
    const stuck = run(({ signal }) => {
      const child = spawn('sleep', ['100'], { signal }).on('error', () => {});
      return (closed = new Promise((resolve) => child.on('close', (_, how) => resolve(how))));
    });
    await expect(stuck).rejects.toThrow(/real I\/O \(.*ProcessWrap/);
    expect(await closed).toBe('SIGTERM');
  });

  it('a timer that throws, and lets the run clean up', async () => {
    let cleaned = false;
    const failing = run(({ signal }) => {
      setTimeout(() => JSON.parse('{'), 1);
      return sleep(10, 0, { signal }).finally(() => sleep(5).then(() => (cleaned = true)));
    });
    await expect(failing).rejects.toThrow('JSON');
    expect(cleaned).toBe(true);
  });
});

it('refuses a second run at once, and leaves the first unharmed', async () => {
  const first = expectRun(
    harnessOf(() => sleep(5)),
    'task',
  ).toBe('-----|');
  await expect(run(() => 1)).rejects.toThrow('Another run is on the virtual clock');
  await first;
});

it.each([{}, { legacyFakeTimers: true }])("refuses jest's fake timers (%j)", async (config) => {
  jest.useFakeTimers(config);
  const refused = run(() => 1);
  jest.useRealTimers();
  await expect(refused).rejects.toThrow('jest.useRealTimers()');
});
