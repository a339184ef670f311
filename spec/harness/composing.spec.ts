import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import {
  Agent,
  askUser,
  CodingAgent,
  codingWorkflow,
  defineHarness,
  inject,
  jsonlSink,
} from '@openharness/sdk';
import { expectRun, fakeRunner, reply } from '@openharness/sdk/testing';
import { EMPTY, lastValueFrom, merge, of, toArray } from 'rxjs';
import { inVirtualTime } from '../agents/scripted';
import { answer, at, cancel, code, Echo, play, sleep, slowEcho } from '../control/runs';
import { newFile } from '../recording/recordings';
import { folder } from '../support/folders';

const Child = defineHarness({
  name: 'child',
  agents: { echo: Echo },
  state: (prompt) => ({ said: [prompt] }),
  async run({ agents, state, task }, prompt) {
    state.said.push(await task('work', () => agents.echo.ask(prompt)));
    return state.said;
  },
});

// No spec here may find a real agent program.
const { PATH } = process.env;
const withoutPrograms = () => {
  beforeEach(() => void (process.env.PATH = folder()));
  afterEach(() => void (process.env.PATH = PATH));
};

describe('Workflow.call', () => {
  const twice = () => Promise.all([Child.call('20'), Child.call('10')]);

  it('is a phase of the run, with its own state, also twice at once', async () => {
    const { result, all } = await play(twice);
    expect(result).toEqual([
      ['20', '20'],
      ['10', '10'],
    ]);
    expect(all('phase:complete')).toMatchObject([{ name: 'child', data: ['10', '10'] }, { name: 'child' }]);
    expect(all('agent:session_start').map(({ callId }) => callId)).toEqual([
      'child/work/Echo',
      'child#2/work/Echo',
    ]);
  });

  it('shares the budget and the recording', async () => {
    const record = newFile();
    const run = async () => [await Child.call('1'), await Child.call('2')];
    expect((await play(run, { record, budget: { calls: 1 } })).error.code).toBe('BUDGET_REACHED');
    const { result, prompts } = await play(run, { record, resume: record });
    expect(prompts).toEqual(['2']);
    expect((await play(run, { mode: 'replay', recording: record })).result).toEqual(result);
  });

  it('keeps the ids of two children whose first calls start in another order', async () => {
    const record = newFile();
    const run = (delays) => {
      const Late = defineHarness({
        agents: { echo: Echo },
        run: ({ agents }, at) => sleep(delays[at]).then(() => agents.echo.ask(`${at}`)),
      });
      return () => Promise.all([Late.call(0), Late.call(1)]);
    };
    await play(run([5, 50]), { record });
    expect((await play(run([50, 5]), { mode: 'replay', recording: record })).result).toEqual(['0', '1']);
  });

  describe('in a rerun', () => {
    const Deploy = defineHarness({
      name: 'deploy',
      agents: {},
      run: () => askUser('go', { text: 'Deploy this?' }),
    });
    const deploying = (targets) => async () => {
      const approvals = {};
      for (const target of targets) approvals[target] = await Deploy.call(target);
      return approvals;
    };

    it('is found by its input, so that no answer passes to another', async () => {
      const record = newFile();
      await play(deploying(['staging', 'prod']), {
        record,
        controls: [at(1, answer(true)), at(2, answer(false))],
      });
      for (const rerun of [{ mode: 'replay', recording: record }, { resume: record }])
        expect((await play(deploying(['prod', 'staging']), rerun)).result).toEqual({
          staging: true,
          prod: false,
        });
      const { result } = await play(deploying(['new', 'prod']), {
        resume: record,
        controls: [at(1, answer('asked'))],
      });
      expect(result).toEqual({ new: 'asked', prod: false });
    });

    it('makes a failed call again, though the workflow went on with another input', async () => {
      const [record, run] = [
        newFile(),
        async () => [await Child.call('1').catch(code), await Child.call('2')],
      ];
      await play(run, { record, runner: fakeRunner({ Echo: [new Error('failed'), '2'] }) });
      expect((await play(run, { resume: record })).prompts).toEqual(['1']);
    });
  });

  it('is cancelled with the task around it, and its signal aborts', async () => {
    let signal;
    const Waiting = defineHarness({
      agents: { echo: Echo },
      run: (context) => ((signal = context.signal), context.agents.echo.ask('99')),
    });
    const run = ({ task }) => task('T', () => Waiting.call()).catch(() => signal.aborted);
    const { result, all } = await play(run, { controls: [at(5, cancel('T'))] });
    expect([result, all('phase:failed')]).toMatchObject([true, [{ cancelled: true }]]);
  });

  it('gives only the last value of an Observable, and touches no promise', () => {
    const Given = defineHarness({ agents: {}, run: (_, values$) => values$ });
    const run = () => merge(Given.call$(of(1, 2)), Given.call$(EMPTY)).pipe(toArray());
    expect(inVirtualTime(run).result).toEqual([2, undefined]);
  });

  it('runs a generator, and rejects with the child’s own error', async () => {
    const failure = new Error('failed');
    const Failing = defineHarness({
      agents: {},
      async *execute() {
        yield { step: 'one' };
        throw failure;
      },
    });
    const { error, all } = await play(() => Failing.call());
    expect([error, all('step').length]).toEqual([failure, 1]);
  });

  it('is refused outside a run', () => expect(Child.call('1')).rejects.toThrow(/only work inside a run/));
});

describe('a run inside a run', () => {
  withoutPrograms();
  const refused = { code: 'INVALID_USAGE', message: expect.stringContaining('Workflow.call(input)') };
  const outer = (run, options?) => defineHarness({ agents: {}, run }).create(undefined, options);
  const nested = () => Child.create('1').run();

  it('may not reach the default runner in a replay, with a fake runner, or on the virtual clock', async () => {
    await expect(outer(nested, { mode: 'replay' }).run()).rejects.toMatchObject(refused);
    await expect(outer(nested, { runner: slowEcho() }).run()).rejects.toMatchObject(refused);
    expect((await expectRun(outer(nested), 'task').toBe('|')).error).toMatchObject(refused);
  });

  it('may not do so at any depth, as a stream, or as a built-in workflow', async () => {
    const tasksPath = join(folder(), 'tasks.md');
    writeFileSync(tasksPath, '- [ ] T1 Work\n');
    const builtIn = () => codingWorkflow.create({ tasksPath }, { cwd: join(tasksPath, '..') }).run();
    for (const run of [() => outer(nested).run(), () => lastValueFrom(Child.stream('1')), builtIn])
      await expect(outer(run, { mode: 'replay' }).run()).rejects.toMatchObject(refused);
  });

  it('reaches the default runner in a live run, and its own runner anywhere', async () => {
    await expect(outer(nested).run()).rejects.toMatchObject({ code: 'AGENT_NOT_INSTALLED' });
    const { result, topics } = await play(() => Child.create('1', { runner: slowEcho() }).run());
    expect([result.result, topics]).toEqual([
      ['1', '1'],
      ['harness:start', 'harness:complete'],
    ]);
  });

  it('is aborted when the scope that started it is cancelled, but not when that ends', async () => {
    const start = () =>
      Child.create('50', { runner: slowEcho() })
        .run()
        .then(() => 'finished', code);
    const run = async ({ task }) => {
      const runs = [];
      await task('ends', () => void runs.push(start()));
      await task('T', () => (runs.push(start()), sleep(99))).catch(code);
      return Promise.all(runs);
    };
    expect((await play(run, { controls: [at(5, cancel('T'))] })).result).toEqual(['finished', 'CANCELLED']);
  });

  it('outlives an abort if a handler started it', async () => {
    let report;
    const harness = outer(({ emit }) => (emit('trouble'), harness.abort()));
    harness.on('trouble', () => void (report = Child.create('1', { runner: slowEcho() }).run()));
    await expect(harness.run()).rejects.toMatchObject({ code: 'ABORTED' });
    expect((await report).result).toEqual(['1', '1']);
  });
});

describe('a runner of its own', () => {
  const named = (name) =>
    fakeRunner({ Echo: reply(name, { usage: { inputTokens: 1, outputTokens: 1, costUsd: 1 } }) });
  const Three = defineHarness({
    agents: { first: Echo, second: Echo },
    run: async ({ agents }, runner) => [
      await agents.first.ask('a'),
      await agents.second.ask('b'),
      await agents.second.ask('c', { runner }),
    ],
  });
  const runners = () => ({ runner: named('default'), runners: { second: named('agent') } });

  it('answers for an agent or a call, also where two keys have one class', async () => {
    const options = { ...runners(), model: 'opus' };
    expect((await Three.create(named('call'), options).run()).result).toEqual(['default', 'agent', 'call']);
    expect([options.runner, options.runners.second].map(({ requests }) => requests[0].model)).toEqual([
      'opus',
      undefined,
    ]);
  });

  it('decides who narrates that agent', async () => {
    const runner = Object.assign(fakeRunner({}), { narratorModel: 'small' });
    const own = Object.assign(fakeRunner({ Coder: 'Done', Narrator: 'I did it' }), { narratorModel: 'tiny' });
    const Code = defineHarness({
      agents: { coder: CodingAgent },
      runner,
      run: ({ agents }) => agents.coder.execute('x'),
    });
    await Code.create(undefined, { runners: { coder: own } }).run();
    await Code.create(undefined, { runners: { coder: fakeRunner({ Coder: 'Done' }) } }).run();
    expect([runner.requests, own.requests.at(-1).model]).toEqual([[], 'tiny']);
  });

  it('is budgeted, resumed and replayed', async () => {
    const record = newFile();
    const stopped = Three.create(named('call'), { ...runners(), record, budget: { usd: 2 } }).run();
    await expect(stopped).rejects.toMatchObject({ code: 'BUDGET_REACHED' });
    const none = { runner: fakeRunner({}), runners: { second: fakeRunner({}) } };
    const { result } = await Three.create(named('call'), { ...none, record, resume: record }).run();
    const replay = await Three.create(fakeRunner({}), { ...none, mode: 'replay', recording: record }).run();
    expect([result, replay.result]).toEqual([['default', 'agent', 'call'], result]);
  });

  it('follows an agent into the one that it is injected into, and into a child', async () => {
    class Lead {
      constructor(readonly echo) {}
    }
    inject(Echo)(Lead, undefined, 0);
    const Team = defineHarness({
      agents: { lead: Lead, echo: Echo },
      runners: { echo: named('own') },
      run: ({ agents }) => agents.lead.echo.ask('a'),
    });
    expect((await play(() => Team.call())).result).toBe('own');
    expect(() => Team.create(undefined, { runners: { lead: named('x') } })).toThrow(/does not extend Agent/);
  });

  it('gives each key of a class with dependencies its own', async () => {
    class Helped extends Agent {
      name = 'Echo';
      constructor(readonly helper) {
        super();
      }
    }
    inject(Echo)(Helped, undefined, 0);
    const run = async ({ agents: { first, second } }) => [
      await first.ask('a'),
      await second.ask('b'),
      first.helper === second.helper,
    ];
    const { result } = await defineHarness({ agents: { first: Helped, second: Helped }, run, ...runners() })
      .create()
      .run();
    expect(result).toEqual(['default', 'agent', true]);
  });

  it.each([
    [{ third: named('x') }, /runners names "third".*first, second/],
    [{ first: 'codex' }, /runners.first is 'codex'/],
    [named('x'), /option runners/],
  ])('refuses %p', (given, message) =>
    expect(() => Three.create(undefined, { runners: given })).toThrow(message),
  );
});

describe('deltas', () => {
  const writing = () =>
    fakeRunner({
      Echo: of(
        ...['a', 'b'].map((text) => ({ kind: 'text_delta', text })),
        { kind: 'text', text: 'ab' },
        { kind: 'session_end', output: 'ab' },
      ),
    });
  const Ask = defineHarness({ agents: { echo: Echo }, run: ({ agents }) => agents.echo.ask('x') });
  const texts = ({ events }) => events.flatMap(({ text }) => text ?? []);

  it('are neither asked for nor published without the option', async () => {
    const runner = writing();
    expect(texts(await Ask.create(undefined, { runner }).run())).toEqual(['ab']);
    expect(runner.requests[0]).not.toHaveProperty('deltas');
  });

  it('reach subscribers, and no recording', async () => {
    const [runner, record, copy] = [writing(), newFile(), newFile()];
    let streamed = '';
    const stream = new Writable({ write: (chunk, _, done) => ((streamed += chunk), done()) });
    const harness = Ask.create(undefined, { runner, record, deltas: true })
      .pipeTo(jsonlSink(copy))
      .pipeTo(jsonlSink(stream));
    expect([texts(await harness.run()), runner.requests[0].deltas]).toEqual([['a', 'b', 'ab'], true]);
    for (const written of [readFileSync(record, 'utf8'), readFileSync(copy, 'utf8'), streamed]) {
      expect(written).toContain('"text":"ab"');
      expect(written).not.toContain('delta');
    }
  });
});
