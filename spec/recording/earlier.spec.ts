import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { askUser, defineHarness, remember } from '@openharness/sdk';
import fc from 'fast-check';
import { defer, EMPTY, mergeMap, of, throwError } from 'rxjs';
import { readWithEarlier } from '../../src/recording/loadForResume';
import { readEvents } from '../../src/recording/readEvents';
import { RecordedCalls } from '../../src/recording/RecordedCalls';
import { answer, Echo, on, play, steer } from '../control/runs';
import { newFile } from './recordings';

const sizeOf = (file) =>
  fs.readdirSync(dirname(file)).reduce((sum, name) => sum + fs.statSync(join(dirname(file), name)).size, 0);

/** Runs that each resume the one before. A call costs $1, and fails if `fails` says so. */
function series(run, file = newFile()) {
  const asked = [];
  function next({
    fails = (input) => input.startsWith('fail'),
    onEvent = (_) => {},
    controls = [],
    ...more
  } = {}) {
    const runner = ({ prompt, input = prompt }) =>
      defer(() => {
        asked.push(input);
        const usage = { inputTokens: 1, outputTokens: 1, costUsd: 1 };
        if (fails(input)) return throwError(() => Object.assign(new Error('broken'), { usage }));
        return of({ kind: 'session_end', output: input, usage });
      });
    const watch = (events$) => events$.pipe(mergeMap((event) => (onEvent(event), EMPTY)));
    return play(run, { record: file, resume: file, runner, controls: [watch, ...controls], ...more });
  }
  return { file, asked, next };
}

const tasksThenStop =
  (count, text) =>
  async ({ agents, task }) => {
    for (let at = 0; at < count; at++)
      await task(`T${at}`, async () => {
        await remember('memo', () => at);
        await agents.echo.ask(`${text} ${at}`).catch(() => agents.echo.ask('again'));
      });
    throw new Error('stopped');
  };

describe('the size of a recording and its .earlier file', () => {
  it.each([
    ['many small tasks', tasksThenStop(12, 'small')],
    ['large calls', tasksThenStop(10, 'x'.repeat(20_000))],
    ['large calls that failed', tasksThenStop(10, 'fail'.repeat(5000))],
  ])('stays under 1.5 times at every event of four resumes, with %s', async (_, run) => {
    const { file, asked, next } = series(run);
    await next();
    const [first, calls] = [sizeOf(file), asked.length];
    let largest = 0;
    for (let count = 0; count < 4; count++)
      await next({ onEvent: () => (largest = Math.max(largest, sizeOf(file))) });
    expect(largest / first).toBeLessThan(1.5);
    // A resume also notes the time and cost of each of the tasks so far.
    expect((sizeOf(file) - 12 * 150) / first).toBeLessThan(1.05);
    expect(asked).toHaveLength(calls);
  });
});

it('gives a resume all that the events of all runs would, wherever those runs are killed', async () => {
  const step = fc.constantFrom('call', 'flaky', 'fail', 'memo', 'nested', 'question', 'child', 'changing');
  const tasks = fc.array(fc.array(step, { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 3 });
  const kills = fc.array(fc.nat(50), { minLength: 4, maxLength: 4 });
  const Child = defineHarness({
    name: 'child',
    agents: { echo: Echo },
    run: ({ agents }) => agents.echo.ask('child'),
  });
  const noRuns = new RecordedCalls([]).toEarlierRuns();
  const toIndex = (calls) => {
    const { steps, steers, ...runs } = calls.toEarlierRuns();
    const text = (step) => JSON.stringify(step);
    return { ...runs, steers: steers.map(text), steps: steps.map(text).sort() };
  };

  await fc.assert(
    fc.asyncProperty(tasks, kills, async (tasks, kills) => {
      let round = 0;
      const { file, next } = series(async ({ agents, task }) => {
        const steps = {
          call: () => agents.echo.ask('call'),
          flaky: () => agents.echo.ask('flaky'),
          fail: () => agents.echo.ask('fail').catch(() => {}),
          memo: () => remember('memo', () => round),
          nested: () => remember('outer', () => agents.echo.ask('inner')),
          question: () => askUser('go', { text: 'Go?' }),
          child: () => Child.call(round % 2),
          changing: () => agents.echo.ask(`round ${round % 2}`),
        };
        const doTask = async (names) => {
          for (const name of names) await steps[name]();
        };
        await Promise.all(tasks.map((names, at) => task(`T${at}`, () => doTask(names))));
        throw new Error('stopped');
      });
      const paths = [file, `${file}.earlier`];
      const events = [];
      for (const kill of kills) {
        let left;
        const advice = on('task:start', steer('T0', `advice ${round}`), ({ id }) => id === 'T0');
        await next({
          fails: (input) => input === 'fail' || (input === 'flaky' && round < 2),
          controls: [on('harness:question', answer(true)), advice],
          onEvent({ seq }) {
            if (seq <= kill) left = paths.map((path) => fs.existsSync(path) && fs.readFileSync(path));
          },
        });
        paths.forEach((path, at) => left[at] && fs.writeFileSync(path, left[at]));
        events.push(...readEvents(file));
        expect(toIndex(readWithEarlier(file, { mayBeBlank: false }))).toEqual(
          toIndex(new RecordedCalls(events, noRuns)),
        );
        round++;
      }
    }),
    { seed: 18, numRuns: 15 },
  );
});

it('counts each paid call once against a budget', async () => {
  const { file, next } = series(({ agents }) => agents.echo.ask('a').then(() => agents.echo.ask('fail')));
  for (let count = 0; count < 3; count++) await next();
  expect((await next({ budget: { calls: 4 } })).error.message).toContain('4 made');
  expect(readWithEarlier(file, { mayBeBlank: false }).spent).toMatchObject({ calls: 4, costUsd: 4 });
});

it('still reuses a failure that the workflow went on from, after a resume has ended with the same error', async () => {
  const { asked, next } = series(async ({ agents, task }) => {
    await task('T1', () => agents.echo.ask('fail 1').catch(() => agents.echo.ask('again')));
    await remember('stop', () => {
      throw new Error(asked.length > 2 ? 'broken' : (asked.push('stop'), 'stopped'));
    });
  });
  for (let count = 0; count < 3; count++) await next();
  expect(asked).toEqual(['fail 1', 'again', 'stop']);
});

describe('when the .earlier file cannot be written', () => {
  const block = (file) => fs.mkdirSync(`${file}.earlier.new`, { recursive: true });
  const unblock = (file) => fs.rmdirSync(`${file}.earlier.new`);

  it('refuses to resume, and leaves the recording as it is', async () => {
    const { file, next } = series(tasksThenStop(2, 'a'));
    await next();
    const before = fs.readFileSync(file, 'utf8');
    block(file);
    expect([(await next()).error.code, fs.readFileSync(file, 'utf8')]).toEqual([
      'RECORDING_WRITE_FAILED',
      before,
    ]);
  });

  it('lets a resume that has begun go on, and loses nothing', async () => {
    const { file, asked, next } = series(tasksThenStop(2, 'a'));
    await next();
    expect((await next({ onEvent: () => block(file) })).error.message).toBe('stopped');
    unblock(file);
    await next();
    expect(asked).toEqual(['a 0', 'a 1']);
  });
});
