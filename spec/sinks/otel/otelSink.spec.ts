import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import {
  check,
  CodingAgent,
  defineHarness,
  HarnessError,
  readRecording,
  spans,
  waitOutLimits,
} from '@openharness/sdk';
import { otelSink } from '@openharness/sdk/otel';
import { fakeRunner, reply } from '@openharness/sdk/testing';
import { context, propagation, SpanStatusCode, trace } from '@opentelemetry/api';
import { NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import fc from 'fast-check';
import * as rx from 'rxjs';
import { finish, plans, start } from '../../scope/generatedRuns';
import { turn } from '../../harness/runs';
import { folder, repository } from '../../support/folders';
import { ms, tracing } from './tracing';

const { ERROR, UNSET } = SpanStatusCode;
const RUN = 'invoke_workflow build';
const CODER = 'invoke_agent Coder';
const usage = { inputTokens: 100, outputTokens: 10, costUsd: 0.1 };
const tool = (id, name = 'Read') => ({ kind: 'tool_call', id, name, input: {} });

const workflow = (run, Coder: unknown = 'Done') =>
  defineHarness({ name: 'build', agents: { coder: CodingAgent }, runner: fakeRunner({ Coder }), run });
const oneTask = ({ agents, task }) => agents.coder.execute$('Do it').pipe(task('T1'));

async function traced(harness, options = {}) {
  const otel = tracing();
  const sink = otelSink({ tracerProvider: otel.tracerProvider, ...options });
  await harness.pipeTo(sink).run().catch(rx.noop);
  return otel;
}

async function piped(events$, options = {}) {
  const otel = tracing();
  const sink = otelSink({ tracerProvider: otel.tracerProvider, ...options });
  await rx.lastValueFrom(sink(events$), { defaultValue: null });
  return otel;
}

const endingOf = ({ attributes, status }) => [
  attributes['openharness.outcome'],
  status.code,
  attributes['error.type'],
];

/** Two tasks at once, each with a call, a tool and a check. Every text in it says SECRET. */
const Busy = workflow(
  ({ agents, phase, task, emit, step }) =>
    phase('Work', async () => {
      const work = (id) => async () => {
        emit('harness:status', { message: 'SECRET status', attempt: 1 });
        emit('narrative', { text: 'SECRET narrative' });
        emit('custom', { text: 'SECRET custom' });
        step({ step: 'SECRET step' });
        await agents.coder.execute('SECRET prompt', { sessionId: `s-${id}`, model: 'small' });
        const { passed } = await check(`echo SECRET output; test ${id} = T1`);
        if (!passed) throw new HarnessError('TASK_FAILED', 'SECRET feedback');
        return 'SECRET result';
      };
      const [, second] = await Promise.allSettled(
        ['T1', 'T2'].map((id) => task(id, work(id), { description: 'SECRET description' })),
      );
      throw second.reason;
    }),
  ({ taskId }) =>
    reply('SECRET reply', {
      usage,
      tools: [
        { name: 'Edit', input: { to: 'SECRET' }, output: 'SECRET edit', isError: taskId === 'T2', delay: 5 },
      ],
    }),
);
const busy = (options = {}) => Busy.create(undefined, { cwd: repository(), ...options });

afterEach(() => {
  jest.useRealTimers();
  for (const global of [trace, context, propagation]) global.disable();
});

describe('spans', () => {
  it('nests parallel tasks, with their calls, tools and checks, in one trace', async () => {
    const { paths, ended } = await traced(busy());
    const under = (id) =>
      ['', ' > check', ` > ${CODER}`, ` > ${CODER} > execute_tool Edit`].map(
        (rest) => `${RUN} > phase Work > task ${id}${rest}`,
      );
    expect(paths().sort()).toEqual([RUN, `${RUN} > phase Work`, ...under('T1'), ...under('T2')]);
    expect(new Set(ended().map((span) => span.spanContext().traceId)).size).toBe(1);
  });

  it('follows the GenAI conventions, and totals the run under other names', async () => {
    const { named } = await traced(busy());
    const run = { 'openharness.run.id': expect.stringMatching(/^[\da-f-]{36}$/) };
    const place = {
      ...run,
      'openharness.phase.name': 'Work',
      'openharness.task.id': 'T1',
      'openharness.outcome': 'complete',
      'gen_ai.agent.name': 'Coder',
    };
    expect(named(CODER).attributes).toEqual({
      ...place,
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.request.model': 'small',
      'gen_ai.conversation.id': 's-T1',
      'gen_ai.usage.input_tokens': 100,
      'gen_ai.usage.output_tokens': 10,
      'openharness.usage.cost_usd': 0.1,
      'openharness.call.id': 'Work/T1/Coder',
      'openharness.call.access': 'edit',
    });
    expect(named('execute_tool Edit').attributes).toEqual({
      ...place,
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': 'Edit',
      'gen_ai.tool.call.id': 'tool-1',
    });
    expect(named(RUN).attributes).toEqual({
      ...run,
      'gen_ai.operation.name': 'invoke_workflow',
      'gen_ai.workflow.name': 'build',
      'openharness.total.input_tokens': 200,
      'openharness.total.output_tokens': 20,
      'openharness.total.cost_usd': 0.2,
      'openharness.outcome': 'failed',
      'error.type': 'TASK_FAILED',
    });
  });

  it('starts a span when its work starts', async () => {
    const { tracerProvider, started, ended } = tracing();
    const answer$ = new rx.Subject();
    const running = workflow(oneTask, answer$).create().pipeTo(otelSink({ tracerProvider })).run();
    answer$.next(tool('1'));
    expect(started.map(({ name }) => name)).toEqual([RUN, 'task T1', CODER, 'execute_tool Read']);
    expect(ended()).toEqual([]);
    answer$.next({ kind: 'session_end', output: 'Done' });
    await running;
    expect(ended()).toEqual(started.toReversed());
  });

  it('cancels a tool that gets no result, or whose id is used again', async () => {
    const events$ = rx.of(tool('1', 'Old'), tool('1', 'New'), { kind: 'session_end', output: '' });
    const { ended } = await traced(workflow(oneTask, events$).create());
    expect(
      ended()
        .map((span) => [span.name, ...endingOf(span)])
        .slice(0, 3),
    ).toEqual([
      ['execute_tool Old', 'cancelled', UNSET, undefined],
      ['execute_tool New', 'cancelled', UNSET, undefined],
      [CODER, 'complete', UNSET, undefined],
    ]);
  });

  it('ends every span of any run once, within its parent', async () => {
    jest.useFakeTimers();
    const property = fc.asyncProperty(plans, async (plan) => {
      const { tracerProvider, started, ended, parentOf } = tracing();
      const [{ first }] = await finish(
        start(plan, (harness) => harness.pipeTo(otelSink({ tracerProvider }))),
      );
      const expected = await rx.lastValueFrom(rx.from(first).pipe(spans(), rx.toArray()));
      const children = ended().slice(0, -1);
      expect(started).toHaveLength(expected.length + 1);
      expect(children.map((span) => [ms(span.startTime), ms(span.endTime), endingOf(span)[0]])).toEqual(
        expected.map(({ start, end, outcome }) => [+start, +end, outcome]),
      );
      children.forEach((span, index) => {
        const parent = expected.findIndex(({ spanId }) => spanId === expected[index].parentSpanId);
        expect(parentOf(span) === ended().at(parent)).toBe(true);
        expect(ended().indexOf(parentOf(span))).toBeGreaterThan(index);
      });
    });
    await fc.assert(property, { seed: 7, numRuns: 100 });
  });

  it('lets go of spans that have ended while the run goes on', async () => {
    setFlagsFromString('--expose-gc');
    const refs = [];
    const watcher = { onStart: (span) => refs.push(new WeakRef(span)), onEnd() {} };
    const tracerProvider = new NodeTracerProvider({ spanProcessors: [watcher] });
    const { result } = await workflow(async (context) => {
      await rx.lastValueFrom(rx.range(200).pipe(rx.concatMap(() => oneTask(context))));
      await turn();
      runInNewContext('gc')();
      return refs.filter((ref) => ref.deref()).length;
    })
      .create()
      .pipeTo(otelSink({ tracerProvider }))
      .run();
    expect(refs).toHaveLength(401);
    expect(result).toBeLessThan(10);
  });
});

describe('failures and waits', () => {
  it('marks what failed, and only that', async () => {
    const failed = (await traced(busy())).ended().filter(({ status }) => status.code !== UNSET);
    expect(failed.map((span) => [span.name, ...endingOf(span)])).toEqual([
      ['execute_tool Edit', 'failed', ERROR, 'TOOL_FAILED'],
      ['check', 'failed', ERROR, 'CHECK_FAILED'],
      ['task T2', 'failed', ERROR, 'TASK_FAILED'],
      ['phase Work', 'failed', ERROR, 'TASK_FAILED'],
      [RUN, 'failed', ERROR, 'TASK_FAILED'],
    ]);
  });

  it.each([
    ['AGENT_LOGIN', new HarnessError('AGENT_LOGIN', 'Log in')],
    ['TypeError', new TypeError('Oops')],
    ['_OTHER', Object.assign(new Error(), { code: 'quotes a prompt', name: 'so does this' })],
  ])('types a failed call as %s, and counts what it used', async (type, error) => {
    const { named } = await traced(workflow(oneTask, reply(error, { usage })).create());
    expect(named(CODER).status).toEqual({ code: ERROR, message: type });
    expect(named(CODER).attributes).toMatchObject({ 'error.type': type, 'gen_ai.usage.input_tokens': 100 });
  });

  it('shows an aborted run as cancelled, which is no error', async () => {
    const harness = workflow(oneTask, rx.NEVER.pipe(rx.startWith(tool('1')))).create();
    const { ended } = await traced(harness.on('agent:tool_call', () => harness.abort()));
    expect(ended().map(endingOf)).toEqual(Array(4).fill(['cancelled', UNSET, undefined]));
  });

  it('puts a wait on its call and an attempt on its task', async () => {
    jest.useFakeTimers({ now: 1000 });
    const limit = new HarnessError('AGENT_RATE_LIMITED', 'Later', { until: new Date(61_000) });
    const runner = waitOutLimits(fakeRunner({ Coder: [limit, 'Done'] }));
    const Patient = workflow(({ agents, task, emit }) =>
      task('T1', async () => {
        await agents.coder.execute('Do it');
        emit('harness:status', { message: 'Again', attempt: 2 });
        emit('harness:status', { message: 'Odd', until: new Date(NaN), importance: 'critical' });
      }),
    );
    const [{ named }] = await Promise.all([
      traced(Patient.create(undefined, { runner })),
      jest.runAllTimersAsync(),
    ]);
    const notesOn = (span) =>
      named(span).events.map(({ name, time, attributes }) => [name, ms(time), attributes]);
    expect(notesOn(CODER)).toEqual([['openharness.wait', 1000, { 'openharness.wait.duration_ms': 60_000 }]]);
    expect(notesOn('task T1')).toEqual([
      ['openharness.attempt', 61_000, { 'openharness.attempt': 2 }],
      ['openharness.status', 61_000, { 'openharness.importance': 'critical' }],
    ]);
  });
});

describe('content', () => {
  const captureContent = true;

  it('is left out', async () => {
    const { shown } = await traced(busy());
    expect(shown()).toHaveLength(10);
    expect(JSON.stringify(shown())).not.toMatch(/SECRET|narrative/);
  });

  it('is sent when asked for', async () => {
    const { named, ended } = await traced(busy(), { captureContent });
    const text = (content) => [{ type: 'text', content }];
    const parsed = (name) => JSON.parse(named(CODER).attributes[`gen_ai.${name}`]);
    expect(parsed('system_instructions')).toEqual(text(expect.stringMatching(/\w/)));
    expect(parsed('input.messages')).toEqual([
      { role: 'user', parts: text(expect.stringContaining('SECRET prompt')) },
    ]);
    expect(parsed('output.messages')).toEqual([
      { role: 'assistant', parts: text('SECRET reply'), finish_reason: 'stop' },
    ]);
    expect(named('execute_tool Edit').attributes).toMatchObject({
      'gen_ai.tool.call.arguments': '{"to":"SECRET"}',
      'gen_ai.tool.call.result': 'SECRET edit',
    });
    expect(ended().find((span) => endingOf(span)[2] === 'CHECK_FAILED').attributes).toMatchObject({
      'openharness.check.command': 'echo SECRET output; test T2 = T1',
      'openharness.check.output': expect.stringMatching(/^SECRET output/),
    });
    const { attributes, events, status } = named('task T2');
    expect([attributes['openharness.task.description'], status.message, named(RUN).status.message]).toEqual([
      'SECRET description',
      'SECRET feedback',
      'SECRET feedback',
    ]);
    expect(events.slice(0, 2).map((event) => event.attributes['openharness.message'])).toEqual([
      'SECRET status',
      'SECRET narrative',
    ]);
  });

  it('keeps both ends of a long text, whole characters and valid JSON', async () => {
    const long = `<${'😀'.repeat(50_000)}>>`;
    const cyclic = { size: 1n };
    const tools = [
      { name: 'Long', input: { long }, output: long },
      { name: 'Odd', input: Object.assign(cyclic, { cyclic }) },
      { name: 'Broken', input: { toJSON: () => JSON.parse('{') } },
    ];
    const { named } = await traced(workflow(oneTask, reply('Done', { tools })).create(), { captureContent });
    const of = (name, part) => named(`execute_tool ${name}`).attributes[`gen_ai.tool.call.${part}`];
    expect(of('Long', 'result')).toBe(`<${'😀'.repeat(4095)}…${'😀'.repeat(4094)}>>`);
    expect(JSON.parse(of('Long', 'arguments'))).toMatch(/^\{"long":"<😀+…😀+>>"\}$/u);
    expect(JSON.parse(of('Odd', 'arguments'))).toEqual({
      size: 1,
      cyclic: expect.stringContaining('Circular'),
    });
    expect(of('Broken', 'arguments')).toBeUndefined();
  });
});

describe('recordings', () => {
  async function killedAt(topic) {
    const record = join(folder(), 'run.jsonl');
    const Slow = workflow(oneTask, reply('Done', { tools: [{ name: 'Read' }], delay: 5 }));
    const { events } = await Slow.create(undefined, { record, cwd: repository() }).run();
    const last = events.find((event) => event.topic === topic);
    const lines = readFileSync(record, 'utf8').split(/(?<=\n)/);
    writeFileSync(record, lines.slice(0, last.seq + 2).join(''));
    return { record, last, lines };
  }
  const UNFINISHED = ['unfinished', ERROR, 'UNFINISHED'];

  it.each([false, true])(
    'gives the spans that the live run gave (captureContent: %s)',
    async (captureContent) => {
      const record = join(folder(), 'run.jsonl');
      const live = await traced(busy({ record }), { captureContent });
      expect(live.shown()).toHaveLength(10);
      expect((await piped(readRecording(record), { captureContent })).shown()).toEqual(live.shown());
    },
  );

  it("ends a killed run's spans at its own last event, though another run follows", async () => {
    const { record, last } = await killedAt('agent:tool_call');
    const { ended } = await piped(
      rx.concat(readRecording(record), workflow(oneTask, reply('Done', { delay: 5 })).stream()),
    );
    const killed = ended().filter(
      ({ attributes }) => attributes['openharness.run.id'] === last.metadata.runId,
    );
    expect(killed.map((span) => [span.name, ms(span.endTime), ...endingOf(span)])).toEqual(
      ['execute_tool Read', CODER, 'task T1', RUN].map((name) => [name, +last.timestamp, ...UNFINISHED]),
    );
  });

  it('ends what is open when the recording is damaged, and passes the error on', async () => {
    const { record, lines } = await killedAt('agent:tool_call');
    appendFileSync(record, `not JSON\n${lines.at(-1)}`);
    const { tracerProvider, ended } = tracing();
    const sent = rx.lastValueFrom(readRecording(record).pipe(otelSink({ tracerProvider })));
    await expect(sent).rejects.toMatchObject({ code: 'RECORDING_DAMAGED' });
    expect(ended().map(endingOf)).toEqual(Array(4).fill(UNFINISHED));
  });

  it('ends what is open when its subscriber leaves', () => {
    const { tracerProvider, ended } = tracing();
    workflow(oneTask, rx.NEVER).stream().pipe(otelSink({ tracerProvider })).subscribe().unsubscribe();
    expect(ended().map(endingOf)).toEqual(Array(3).fill(UNFINISHED));
  });

  it('counts neither a reused call nor its narration as new spend', async () => {
    const [record, cwd] = [join(folder(), 'run.jsonl'), repository()];
    const options = {
      cwd,
      narrator: fakeRunner({ Narrator: reply('I read.', { usage: { ...usage, costUsd: 0.001 } }) }),
    };
    const Tasks = workflow(
      async ({ agents, task }, ids) => {
        for (const id of ids) await task(id, () => agents.coder.execute(id));
      },
      reply('Done', { usage, tools: [{ name: 'Read' }] }),
    );
    await Tasks.create(['T1'], { ...options, record }).run();

    const { ended, named } = await traced(Tasks.create(['T1', 'T2'], { ...options, resume: record }));
    const spendOf = (id) =>
      ended()
        .filter(
          ({ attributes }) => attributes['openharness.task.id'] === id && attributes['gen_ai.operation.name'],
        )
        .map(({ name, attributes }) => [
          name,
          attributes['openharness.reused'],
          attributes['gen_ai.usage.input_tokens'],
        ])
        .sort();
    expect(spendOf('T1')).toEqual(
      ['execute_tool Read', CODER, 'invoke_agent Narrator'].map((name) => [name, true, undefined]),
    );
    expect(spendOf('T2')).toEqual([
      ['execute_tool Read', undefined, undefined],
      [CODER, undefined, 100],
      ['invoke_agent Narrator', undefined, 100],
    ]);
    expect(named(RUN).attributes['openharness.total.cost_usd']).toBeCloseTo(0.101, 6);
  });
});

describe('in a program', () => {
  const Slow = () => workflow(oneTask, reply('Done', { delay: 5 }));
  const ONE_RUN = [RUN, `${RUN} > task T1`, `${RUN} > task T1 > ${CODER}`];

  it.each([
    ['pipeTo', (sink) => Promise.all([1, 2].map(() => Slow().create().pipeTo(sink).run()))],
    ['merge', (sink) => rx.merge(Slow().stream(), Slow().stream()).pipe(sink).forEach(rx.noop)],
  ])('keeps runs that share a sink by %s apart', async (_, runBoth) => {
    const { tracerProvider, paths, ended } = tracing();
    await runBoth(otelSink({ tracerProvider }));
    expect(paths().sort()).toEqual([...ONE_RUN, ...ONE_RUN].sort());
    const traces = ended().map((span) => [span.spanContext().traceId, span.attributes['openharness.run.id']]);
    expect([new Set(traces.map(String)).size, new Set(traces.flat()).size]).toEqual([2, 4]);
  });

  it.each([
    ['at pipeTo', undefined, 'at pipeTo'],
    [undefined, 'at run', 'at run'],
    ['at pipeTo', 'at run', 'at run'],
    [undefined, undefined, undefined],
  ])('uses the global provider, and of %s and %s makes %s the parent', async (atPipeTo, atRun, parent) => {
    const sink = otelSink();
    const { tracerProvider, named, parentOf } = tracing();
    tracerProvider.register();
    const within = (name, work) => (name ? trace.getTracer('app').startActiveSpan(name, work) : work());
    const harness = within(atPipeTo, () => Slow().create().pipeTo(sink));
    await within(atRun, () => harness.run());
    expect(parentOf(named(RUN))?.name).toBe(parent);
    expect(named(RUN).instrumentationScope.name).toBe('@openharness/sdk');
  });

  it('takes a tracer', async () => {
    const { tracerProvider, named } = tracing();
    await Slow()
      .create()
      .pipeTo(otelSink({ tracer: tracerProvider.getTracer('mine') }))
      .run();
    expect(named(RUN).instrumentationScope.name).toBe('mine');
  });

  it('keeps one trace when it missed the start', async () => {
    const { paths } = await piped(workflow(oneTask).stream().pipe(rx.skip(2)));
    expect(paths()).toEqual([`invoke_workflow > ${CODER}`, 'invoke_workflow']);
  });

  it.each([
    [{ captureContent: 'false' }, /true or false/],
    [{ prompts: true }, /no option prompts/],
    [{ tracer: new NodeTracerProvider() }, /getTracer/],
    [{ tracerProvider: trace.getTracer('app') }, /NodeTracerProvider/],
    [{ tracer: trace.getTracer('app'), tracerProvider: trace }, /Leave one out/],
    [rx.EMPTY, /Call it first/],
    [null, /object of options/],
  ])('refuses bad options (%#)', (options, message) => {
    expect(() => otelSink(options)).toThrow(message);
  });
});
