import { readFileSync, writeFileSync } from 'node:fs';
import { askUser$, check$, defineHarness, Monologue, remember } from '@openharness/sdk';
import { fakeRunner, reply } from '@openharness/sdk/testing';
import fc from 'fast-check';
import { concatMap, from, lastValueFrom, map, merge, mergeMap, of, race, toArray } from 'rxjs';
import { inVirtualTime } from '../agents/scripted';
import { answer, at, Echo, play, sleep } from '../control/runs';
import { folder } from '../support/folders';
import { newFile } from './recordings';

const judged = (agents) => (results$) =>
  results$.pipe(
    toArray(),
    concatMap((all) => agents.echo.ask$(`judge 0: ${all}`)),
  );
const fanIn =
  (prompts, concurrency = Infinity) =>
  ({ agents }) =>
    from(prompts).pipe(
      mergeMap((prompt) => agents.echo.ask$(prompt), concurrency),
      judged(agents),
    );

async function record(run, options = {}) {
  const file = newFile();
  return {
    file,
    replay: { mode: 'replay', recording: file },
    ...(await play(run, { record: file, ...options })),
  };
}

/** Cuts a recording off after so many lines, as a kill does. */
function cutOff(file, share) {
  const lines = readFileSync(file, 'utf8')
    .split(/(?<=\n)/)
    .slice(0, -1);
  const kept = lines.slice(0, 1 + Math.round(share * (lines.length - 1)));
  writeFileSync(file, kept.join(''));
  return kept.map((line) => JSON.parse(line));
}

afterEach(() => jest.useRealTimers());

it('ends parallel calls in their recorded order, in a replay and in a resume', async () => {
  const run = fanIn(['30', '10', '20']);
  const { file, replay, result } = await record(run);
  expect(result).toBe('judge 0: 10,20,30');
  expect(await play(run, replay)).toMatchObject({ result, duration: 0 });
  expect(await play(run, { resume: file })).toMatchObject({ result, prompts: [] });
});

it('does so under TestScheduler, and under fake timers that nobody advances', async () => {
  const run = fanIn(['30', '10', '20']);
  const { replay, result } = await record(run);
  expect(inVirtualTime(run, { ...replay, agents: { echo: Echo } }).result).toBe(result);
  jest.useFakeTimers();
  const harness = defineHarness({ agents: { echo: Echo }, run }).create(undefined, replay);
  expect((await harness.run()).result).toBe(result);
});

it('gives a race its recorded winner', async () => {
  const run = ({ agents }) => race(agents.echo.ask$('30'), agents.echo.ask$('10'));
  expect((await play(run, (await record(run)).replay)).result).toBe('10');
});

it('replays a race whose loser never started', async () => {
  const racing = ({ agents }) => race(agents.echo.ask$('1'), agents.echo.ask$('10'));
  const { replay } = await record(({ agents }) => agents.echo.ask$('10'));
  expect((await play(racing, replay)).result).toBe('10');
});

it('gives a value that is at hand before a reply that took time', async () => {
  const run = ({ agents }) => merge(agents.echo.ask$('10'), of('cached')).pipe(judged(agents));
  const { file, replay } = await record(run);
  for (const rerun of [replay, { resume: file, record: file }, replay])
    expect(await play(run, rerun)).toMatchObject({ result: 'judge 0: cached,10', prompts: [] });
});

it('orders checks and answers too', async () => {
  const cwd = folder();
  const run = () => {
    const waiting = 'until [ -e done ]; do sleep 0.01; done; sleep 0.2; echo slow';
    const checks = [waiting, 'echo quick; touch done'].map((command) =>
      check$(command).pipe(map(({ output }) => output.trim())),
    );
    return merge(...checks).pipe(toArray());
  };
  const [file, Checks] = [newFile(), defineHarness({ agents: {}, run, cwd })];
  expect((await Checks.create(undefined, { record: file }).run()).result).toEqual(['quick', 'slow']);
  expect((await Checks.create(undefined, { resume: file }).run()).result).toEqual(['quick', 'slow']);

  const asking = ({ agents }) =>
    merge(askUser$('go', { text: 'Go?' }), agents.echo.ask$('30'), agents.echo.ask$('10')).pipe(
      judged(agents),
    );
  const asked = await record(asking, { controls: [at(20, answer('yes'))] });
  for (const options of [asked.replay, { resume: asked.file, record: asked.file }, asked.replay])
    expect(await play(asking, options)).toMatchObject({ result: 'judge 0: 10,yes,30', prompts: [] });
});

it('orders narrated calls by the end of their narration, for which each reply waits', async () => {
  class Narrated extends Echo {
    name = 'Echo';
    @Monologue()
    say$(prompt) {
      return this.ask$(prompt);
    }
  }
  const narrator = fakeRunner({ Narrator: [reply('Slow', { delay: 500 }), 'Quick'] });
  const run = ({ agents }) => merge(agents.echo.say$('10'), agents.echo.say$('20')).pipe(judged(agents));
  const options = { agents: { echo: Narrated }, narrator };
  const { file, replay, result } = await record(run, options);
  expect(result).toBe('judge 0: 20,10');
  for (const rerun of [{ resume: file, record: file }, replay])
    expect(await play(run, { ...options, runner: fakeRunner({}), ...rerun })).toMatchObject({
      result,
      duration: 0,
    });
});

it('orders remember, and does not wait for the steps inside it', async () => {
  const run = ({ agents }) =>
    merge(
      agents.echo.ask$('30'),
      remember('slow', () => sleep(20).then(() => 'slept')),
      remember('inner', () => agents.echo.ask('10')),
    ).pipe(judged(agents));
  const { file, replay } = await record(run);
  for (const rerun of [replay, { resume: file, record: file }, replay])
    expect(await play(run, rerun)).toMatchObject({
      result: 'judge 0: 10,slept,30',
      prompts: [],
      duration: 0,
    });
});

it('waits for a call that the workflow starts after a long sleep', async () => {
  const run = ({ agents }) =>
    merge(
      agents.echo.ask$('90000'),
      sleep(60_000).then(() => agents.echo.ask('1')),
    ).pipe(judged(agents));
  expect((await play(run, (await record(run)).replay)).result).toBe('judge 0: 1,90000');
});

it('lets go when a changed workflow never makes the call that is waited for', async () => {
  const { file } = await record(fanIn(['10', '20', '30', '40', '50']));
  expect(await play(fanIn(['50', '40', '20']), { resume: file })).toMatchObject({
    prompts: ['judge 0: 20,40,50'],
    duration: 1050,
  });
});

it('never holds back calls that ran one after another', async () => {
  const { file } = await record(fanIn(['10', '20', '30'], 1));
  const { frames } = await play(fanIn(['30', '10'], 1), { resume: file });
  expect(frames('agent:session_end')).toEqual([0, 0, 0]);
});

describe('any mix of parallel chains', () => {
  // Each chain has calls of some duration, and takes a number of promises to hand over its result.
  const chain = fc.record({
    calls: fc.array(fc.integer({ min: 0, max: 30 }), { minLength: 1, maxLength: 3 }),
    hops: fc.nat(8),
    inTask: fc.boolean(),
  });
  const plan = fc.tuple(fc.array(chain, { minLength: 2, maxLength: 5 }), fc.integer({ min: 2, max: 5 }));
  const runOf =
    ([chains, concurrency]) =>
    ({ agents, task }) => {
      const follow = async ({ calls, hops }, name) => {
        for (const [step, ms] of calls.entries()) await agents.echo.ask(`${ms + 1} ${name}.${step}`);
        for (let hop = 0; hop < hops; hop++) await null;
        return name;
      };
      const start = (one, name) => (one.inTask ? task(name, () => follow(one, name)) : follow(one, name));
      return lastValueFrom(from(chains).pipe(mergeMap(start, concurrency), judged(agents)));
    };
  const settings = { seed: 15, numRuns: 60 };

  it('replays at once to the same result', () =>
    fc.assert(
      fc.asyncProperty(plan, async (given) => {
        const { replay, result } = await record(runOf(given));
        expect(await play(runOf(given), replay)).toMatchObject({ result, duration: 0 });
      }),
      settings,
    ));

  it('repeats no finished call, wherever the run and then its resume are killed', () =>
    fc.assert(
      fc.asyncProperty(plan, fc.array(fc.nat(10), { minLength: 2, maxLength: 2 }), async (given, cuts) => {
        const run = runOf(given);
        const { file } = await record(run);
        const finished = [];
        for (const cut of cuts) {
          const kept = cutOff(file, cut / 10);
          finished.push(...kept.flatMap(({ output }) => output ?? []));
          const earlier = `${file}.earlier`;
          // A resume that completes deletes this file, and a killed one does not.
          let saved;
          const keep = (events$) =>
            events$.pipe(
              mergeMap(({ seq }) => (seq === 0 && kept.length > 1 && (saved = readFileSync(earlier)), [])),
            );
          const { prompts, error } = await play(run, { record: file, resume: file, controls: [keep] });
          expect([error, prompts.filter((prompt) => finished.includes(prompt))]).toEqual([undefined, []]);
          if (finished.some((output) => output.startsWith('judge'))) expect(prompts).toEqual([]);
          if (saved) writeFileSync(earlier, saved);
        }
      }),
      settings,
    ));
});
