import { join } from 'node:path';
import * as sdk from '@openharness/sdk';
import { CodingAgent, defineHarness, ParserAgent, ReviewAgent } from '@openharness/sdk';
import { EMPTY, of } from 'rxjs';
import { folder } from '../support/folders';
import { Echo, echoRunner, harnessOf, outcomeOf, ran, reply, withTopic } from './runs';

const misuse = (text) =>
  expect.objectContaining({ code: 'INVALID_USAGE', message: expect.stringContaining(text) });

describe('defineHarness', () => {
  it('hands over working agents, and no container', async () => {
    const { result: context } = await ran(async (context) => ({
      ...context,
      said: await context.agents.echo.ask('hi'),
    }));
    expect(context).toMatchObject({ agents: { echo: expect.any(Echo) }, said: 'hi' });
    expect(Object.keys(context).sort().join(' ')).toBe(
      'agents emit phase said signal state step task updateState',
    );
    expect(sdk).not.toHaveProperty('Container');
  });

  it('works with no agents, no name and no state', async () => {
    const { events, ...rest } = await defineHarness({ agents: {}, run: ({ agents }) => agents })
      .create()
      .run();
    expect(rest).toEqual({ result: {}, state: {}, duration: expect.any(Number) });
    expect(events).toMatchObject([
      { type: 'harness', topic: 'harness:start', name: 'anonymous-harness', source: 'Harness' },
      { type: 'harness', topic: 'harness:complete', name: 'anonymous-harness', result: {} },
    ]);
  });

  it('takes the input at create or at run', async () => {
    const Double = defineHarness({ agents: {}, run: (_, n) => n * 2 });
    const runs = await Promise.all([Double.create(1).run(), Double.create().run(2), Double.create(1).run(0)]);
    expect(runs.map(({ result }) => result)).toEqual([2, 4, 0]);
  });

  it.each([
    ['a value', () => [1, 2], [1, 2]],
    ['a promise', async () => 2, 2],
    ['the last value of an Observable', () => of(1, 2), 2],
    ['nothing of an empty Observable', () => EMPTY, undefined],
  ])('makes its result of %s', async (_, run, result) =>
    expect(await ran(run)).toHaveProperty('result', result),
  );

  it('turns what execute yields into steps, also in phases and tasks', async () => {
    const workflow = defineHarness({
      agents: {},
      async *execute({ phase, task, step }, input) {
        yield { step: 'plan', input, output: 2 };
        return await phase('P', async function* () {
          yield { step: 'inside' };
          await task('T', () => step({ step: 'called' }));
          return 'done';
        });
      },
    });
    const { result, events } = await outcomeOf(workflow.create(1));
    expect(result).toBe('done');
    expect(withTopic(events, 'step')).toMatchObject([
      { type: 'step', step: 'plan', input: 1, output: 2 },
      { step: 'inside', metadata: { phase: 'P' } },
      { step: 'called', metadata: { taskId: 'T' } },
    ]);
  });

  it.each([undefined, 'plan', { output: 1 }])(
    'refuses %j as a step, and lets the generator clean up',
    async (value) => {
      const cleanUp = jest.fn();
      const { error } = await ran(async function* () {
        try {
          yield value;
        } finally {
          cleanUp();
        }
      });
      expect(error).toEqual(misuse('{ step'));
      expect(cleanUp).toHaveBeenCalled();
    },
  );

  it.each([{}, { run() {}, async *execute() {} }])('needs exactly one of run and execute', (body) =>
    expect(() => defineHarness({ agents: {}, ...body })).toThrow(misuse('exactly one of run and execute')),
  );

  it('lets the options of create override those of the definition, unless they are undefined', async () => {
    const workflow = defineHarness({
      agents: { echo: Echo },
      name: 'defined',
      model: 'small',
      runner: ({ model }) => of(reply(model)),
      run: ({ agents }) => agents.echo.ask('hi'),
    });
    const { result, events } = await workflow.create(undefined, { model: 'large', name: undefined }).run();
    expect([result, events[0].name]).toEqual(['large', 'defined']);
  });

  it.each([
    { mode: 'Replay' },
    { narrator: 'none' },
    { history: -1 },
    { allowedTools: 'Bash' },
    { runner: 'claude' },
  ])('refuses the option %j', (options) =>
    expect(() => harnessOf(() => {}, options)).toThrow(misuse(`option ${Object.keys(options)[0]}`)),
  );
});

describe('state', () => {
  const factory = jest.fn(({ prd }) => ({ prd, tickets: [] }));
  const Plan = defineHarness({
    agents: {},
    state: factory,
    run: ({ state }) => state.tickets.push(state.prd),
  });

  it('is made from the input, once, at create', async () => {
    const harness = Plan.create({ prd: 'task A' });
    expect(harness.state).toEqual({ prd: 'task A', tickets: [] });
    expect((await harness.run()).state).toBe(harness.state);
    expect(factory).toHaveBeenCalledTimes(1);
  });

  it('belongs to one harness', async () => {
    const [a, b] = [Plan.create({ prd: 'A' }), Plan.create({ prd: 'B' })];
    await a.run();
    expect([a.state.tickets, b.state.tickets]).toEqual([['A'], []]);
  });

  it('is updated in place, by fields or by a function', async () => {
    const harness = harnessOf(({ updateState }) => {
      updateState({ a: 1 });
      updateState(({ a }) => ({ b: a + 1 }));
      updateState((state) => void (state.c = 3));
    });
    await harness.run();
    expect(harness.state).toEqual({ a: 1, b: 2, c: 3 });
  });

  it.each([async () => ({}), () => Promise.reject(new Error('late'))])(
    'cannot come from an async factory',
    (state) =>
      expect(() => defineHarness({ agents: {}, state, run() {} }).create()).toThrow(
        misuse('State factory must be synchronous'),
      ),
  );
});

describe('mode', () => {
  const ask = ({ agents }) => agents.echo.ask('hi');

  it('calls the runner when live, and only the recording in a replay', async () => {
    const cwd = folder();
    const recording = join(cwd, 'run.jsonl');
    const runner = jest.fn(echoRunner);
    expect((await ran(ask, { mode: 'live', runner, cwd, record: recording })).result).toBe('hi');
    expect((await ran(ask, { mode: 'replay', runner, recording })).result).toBe('hi');
    expect(runner).toHaveBeenCalledTimes(1);
  });

  it('names a missing recording, at the first call', async () => {
    const options = { mode: 'replay', name: 'never-recorded' };
    expect((await ran(() => 'no call', options)).result).toBe('no call');
    expect((await ran(ask, options)).error).toMatchObject({
      code: 'RECORDING_MISSING',
      message: expect.stringContaining('recordings/never-recorded.jsonl'),
    });
  });

  it('does not record over the recording that it replays', async () => {
    const file = join(folder(), 'run.jsonl');
    const { error, lines } = await ran(ask, { mode: 'replay', recording: file, record: file });
    expect([error, lines]).toEqual([misuse('cannot record over'), []]);
  });
});

describe('a whole coding workflow', () => {
  it('parses, codes and reviews five tasks, narrates, sums up, and prints nothing', async () => {
    const cwd = folder({
      'tasks.md': [1, 2, 3, 4, 5].map((n) => `- [ ] T00${n} Write part ${n}\n`).join(''),
    });
    const Coding = defineHarness({
      agents: { parser: ParserAgent, coder: CodingAgent, reviewer: ReviewAgent },
      state: () => ({ passed: 0 }),
      runner: ({ agent }) =>
        of(reply(agent === 'Coder' ? 'Wrote it.' : '{"passed":true,"feedback":"Fine."}')),
      async run({ agents, state, phase, task, emit }, path) {
        const { tasks } = await phase('Parsing', () => agents.parser.parseFile(path));
        await phase('Execution', async () => {
          for (const { id, description } of tasks) {
            await task(id, async () => {
              const { summary } = await agents.coder.execute(description, `code-${id}`);
              if ((await agents.reviewer.review(description, summary, `review-${id}`)).passed) state.passed++;
            });
          }
        });
        emit('summary', { passed: state.passed });
      },
    });
    const outputs = [process.stdout, process.stderr].map((stream) => jest.spyOn(stream, 'write'));
    outputs.push(...['log', 'info', 'warn', 'error'].map((method) => jest.spyOn(console, method)));
    const speakers = new Set();

    const { events } = await outcomeOf(
      Coding.create('tasks.md', { cwd }).on('narrative', ({ agent }) => speakers.add(agent)),
    );
    expect(events.filter(({ type }) => type === 'task')).toHaveLength(10);
    expect(withTopic(events, 'summary')).toMatchObject([{ passed: 5, data: { passed: 5 } }]);
    expect([...speakers]).toEqual(['Parser', 'Coder', 'Reviewer']);
    for (const output of outputs) expect(output).not.toHaveBeenCalled();
  });
});

it.each([
  ['a state that is no factory', { state: { count: 0 }, run: () => 1 }, 'must be a function'],
  [
    'a generator that is not async',
    {
      *execute() {
        yield { step: 'one' };
      },
    },
    'async *execute',
  ],
])('refuses %s', (_, definition, text) => {
  expect(() => defineHarness({ agents: {}, ...definition })).toThrow(misuse(text));
});
