import { askUser, CodingAgent, codingWorkflow, defineHarness, ofType } from '@openharness/sdk';
import { explore, fakeRunner } from '@openharness/sdk/testing';
import { join } from 'node:path';
import { concatMap, of } from 'rxjs';
import { currentScope } from '../../src/scope/Scope';
import { read } from '../support/exec';
import { folder } from '../support/folders';

// A runner of the definition's own, which knows nothing of explore.
const Race = defineHarness({
  agents: { coder: CodingAgent },
  runner: () => of({ kind: 'session_end', output: 'done' }),
  state: () => ({ order: '' }),
  async run({ agents, state, task }) {
    const work = (id) => task(id, () => agents.coder.execute(id)).then(() => (state.order += id));
    await Promise.all([...'abc'].map(work));
    return Math.random();
  },
});
const race = () => Race.create();

async function outcomes(options) {
  const seen = [];
  const total = await explore(race, (outcome) => seen.push(outcome), options);
  return { seen, total };
}

it('tries every order of three parallel calls, within maxDelay', async () => {
  const { seen, total } = await outcomes({ failureRate: 0, maxDelay: 500 });
  expect(new Set(seen.map(({ state }) => state.order)).size).toBe(6);
  expect(Math.max(...seen.map(({ duration }) => duration))).toBeLessThanOrEqual(500);
  expect(total).toEqual({ runs: 100, failedRuns: 0, calls: 300, injectedFailures: 0 });
});

it('injects failures, and hands the failed run to the check', async () => {
  const { seen, total } = await outcomes({ seeds: 50 });
  const errors = seen.flatMap(({ error }) => error ?? []);
  expect(new Set(errors.map(({ code }) => code))).toEqual(new Set(['AGENT_FAILED']));
  expect(total.failedRuns).toBe(errors.length);
  expect(total.injectedFailures).toBeGreaterThanOrEqual(errors.length);
  expect(errors.length).toBeLessThan(25);
});

it('runs a seed alone as it ran among others, Math.random included', async () => {
  const { random } = Math;
  const trace = ({ events, result }) => [
    result,
    events.map((e) => [e.topic, e.timestamp - events[0].timestamp]),
  ];
  const [many, alone] = [
    await outcomes({ seeds: 9, failureRate: 0 }),
    await outcomes({ seeds: [7], failureRate: 0 }),
  ];
  expect(trace(alone.seen[0])).toEqual(trace(many.seen[6]));
  expect(trace(alone.seen[0])).not.toEqual(trace(many.seen[5]));
  expect(Math.random).toBe(random);
});

it('stops at the first failing seed, and says how to rerun it', async () => {
  const tried = [];
  const check = async ({ seed, state }) => (tried.push(seed), state.order !== 'cba');
  const error = await explore(race, check).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'SEED_FAILED', seed: tried.at(-1) });
  expect(error.message).toContain(`{ seeds: [${error.seed}] }`);
  expect(error.message).toMatch(/a\/Coder: delayed by \d/);
  await expect(explore(race, check, { seeds: [error.seed] })).rejects.toThrow(error.message);
});

describe('commands', () => {
  const Gate = defineHarness({
    agents: { coder: CodingAgent },
    runner: () => of({ kind: 'session_end', output: 'done' }),
    async run({ agents }, text = 'Go?') {
      await agents.coder.ask('plan');
      return askUser('go', { text });
    },
  });
  const yes = { kind: 'answer', id: 'go', value: 'yes' };
  const gate = (commands, options?) => () =>
    Gate.create(undefined, options).control((events$) =>
      events$.pipe(
        ofType('harness:question'),
        concatMap(() => commands),
      ),
    );
  /** For each seed, the commands that were accepted, and how long after the question. */
  async function arrivals(make, options) {
    const all = [];
    const note = ({ events }) => {
      const asked = events.find(({ topic }) => topic === 'harness:question').timestamp;
      const commands = events.filter(({ topic }) => topic === 'harness:command');
      all.push(commands.map(({ kind, timestamp }) => ({ kind, after: timestamp - asked })));
    };
    await explore(make, note, { failureRate: 0, ...options });
    return all;
  }
  const three = [{ kind: 'pause' }, { kind: 'continue' }, yes];

  it('arrive at many times within maxDelay, in the order in which they were sent', async () => {
    const all = await arrivals(gate(three), { seeds: 30, maxDelay: 500 });
    for (const run of all) expect(run.map(({ kind }) => kind)).toEqual(['pause', 'continue', 'answer']);
    const delays = all.flat().map(({ after }) => after);
    expect(new Set(delays).size).toBeGreaterThan(20);
    expect(Math.max(...delays)).toBeLessThanOrEqual(500);
    expect(await arrivals(gate(three), { seeds: [7], maxDelay: 500 })).toEqual([all[6]]);
  });

  it('are listed with their delays when a seed fails, and leave the faults of its calls as they were', async () => {
    const [[{ after }]] = await arrivals(gate([yes]), { seeds: [3], maxDelay: 900 });
    const failing = explore(gate([yes]), () => false, { seeds: [3], maxDelay: 900, failureRate: 0 });
    // The delay of the call is the one that seed 3 gave before commands existed.
    await expect(failing).rejects.toThrow(
      `Coder: delayed by 111ms\n\nIts commands, in the order in which they were sent:\n  answer go: delayed by ${after}ms`,
    );
  });

  it('keep a run from parking while an answer is on its way, and no longer', async () => {
    const options = { seeds: 10, failureRate: 0 };
    await explore(gate([yes], { unanswered: 'park' }), ({ result }) => result === 'yes', options);
    const astray = gate([{ ...yes, id: 'other' }], { unanswered: 'park' });
    await explore(astray, ({ error }) => error.code === 'AWAITING_INPUT', options);
  });

  it('are not delayed when sent before the run, so an answer never meets a changed question', async () => {
    const resume = join(folder(), 'run.jsonl');
    await expect(Gate.create('Go?', { record: resume, unanswered: 'park' }).run()).rejects.toThrow(
      'waits for',
    );
    const resumed = (text) => () => {
      const harness = Gate.create(text, { resume, unanswered: 'park' });
      harness.send(yes);
      return harness;
    };
    const options = { seeds: 10, failureRate: 0 };
    await explore(resumed('Go?'), ({ result }) => result === 'yes', options);
    await explore(resumed('Go elsewhere?'), ({ error }) => error.code === 'AWAITING_INPUT', options);
  });
});

it('holds the event laws with no check', async () => {
  const Lawless = defineHarness({
    agents: {},
    run: () => currentScope().publish({ type: 'task', topic: 'task:complete', status: 'complete', id: 'T1' }),
  });
  await expect(explore(() => Lawless.create())).rejects.toThrow(/Seed 1 fails.*Law 2/s);
});

it('fails the seed that makes an unscripted call', () =>
  expect(explore(() => Race.create(undefined, { runner: fakeRunner({}) }))).rejects.toMatchObject({
    seed: 1,
    cause: { code: 'UNSCRIPTED_CALL' },
  }));

it.each([
  [race, undefined, { seeds: 0 }],
  [race, undefined, { seeds: [] }],
  [race, undefined, { failureRate: 10 }],
  [race, undefined, { maxDelay: -1 }],
  [race, { seeds: 5 }, undefined],
  [race(), undefined, undefined],
  [() => Race, undefined, undefined],
  [
    (
      (once) => () =>
        once
    )(race()),
    undefined,
    undefined,
  ],
])('refuses bad arguments (%#)', (make, check, options) =>
  expect(explore(make, check, options)).rejects.toMatchObject({ code: 'INVALID_USAGE' }),
);

it.each([false, true])(
  'finds that codingWorkflow ticks only what passed (keepGoing: %s)',
  async (keepGoing) => {
    let cwd;
    const make = () => {
      cwd = folder({ 'tasks.md': '- [ ] T1 one\n- [ ] T2 two\n- [ ] T3 three\n' });
      const runner = fakeRunner({ Coder: 'done', Reviewer: () => ({ passed: Math.random() < 0.7 }) });
      return codingWorkflow.create({ tasksPath: 'tasks.md', keepGoing }, { cwd, runner });
    };
    const endings = new Set();
    const check = ({ events, error }) => {
      const ticked = read(cwd, 'tasks.md').match(/(?<=\[x\] )T\d/g) ?? [];
      const verdicts = events.filter(
        ({ agent, output }) => agent === 'Reviewer' && output === '{"passed":true}',
      );
      expect(ticked).toEqual(verdicts.map(({ metadata }) => metadata.taskId));
      expect(error?.code).toBe(ticked.length < 3 ? 'TASK_FAILED' : undefined);
      endings.add(ticked.length);
    };
    await explore(make, check, { seeds: 40, failureRate: 0.5 });
    expect([...endings].sort()).toEqual([0, 1, 2, 3]);
  },
);
