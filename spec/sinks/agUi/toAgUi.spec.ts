import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { AbstractAgent, verifyEvents } from '@ag-ui/client';
import { EventSchemas } from '@ag-ui/core/schemas';
import { EventEncoder } from '@ag-ui/encoder';
import fc from 'fast-check';
import {
  concat,
  delay,
  EMPTY,
  filter,
  firstValueFrom,
  from,
  interval,
  lastValueFrom,
  NEVER,
  of,
  Subject,
  throwError,
  toArray,
} from 'rxjs';
import { TestScheduler } from 'rxjs/testing';
import { Agent, askUser, check, CodingAgent, defineHarness, HarnessError, readRecording } from '../../../src';
import { toAgUi } from '../../../src/ag-ui';
import { fakeRunner, reply } from '../../../src/testing';
import { muteErrors } from '../../harness/runs';
import { finish, plans, start } from '../../scope/generatedRuns';
import { ROOT } from '../../support/exec';
import { folder } from '../../support/folders';

/** Sends events through the official encoder, schemas and verifier. */
function verify(events) {
  const encoder = new EventEncoder();
  const received = events.map((event) => EventSchemas.parse(JSON.parse(encoder.encode(event).slice(6))));
  let refusal;
  verifyEvents()(from(received)).subscribe({ error: (error) => (refusal = error) });
  if (refusal) throw refusal;
  // The verifier accepts a stream that never finishes.
  expect(received.at(-1).type).toMatch(/^RUN_(FINISHED|ERROR)$/);
  return received;
}

const translate = async (events, options?) =>
  verify(await lastValueFrom(from(events).pipe(toAgUi(options), toArray())));

async function eventsOf(run, options = {}, attach = (_harness) => {}) {
  const events = [];
  const agents = { writer: class Writer extends Agent {}, coder: CodingAgent };
  const harness = defineHarness({ agents, run }).create(undefined, options);
  attach(harness.on('*', (event) => events.push(event)));
  await harness.run().catch(() => {});
  return events;
}

/** The messages that the official client builds. */
async function messagesOf(events) {
  const agent = new (class extends AbstractAgent {
    run = () => from(events);
  })();
  await agent.runAgent();
  return agent.messages;
}

const only = (events, type) => events.filter((event) => event.type === type);
const endings = (events) =>
  events.flatMap(({ type, outcome, code }) =>
    type === 'RUN_FINISHED' ? outcome.type : type === 'RUN_ERROR' ? code : [],
  );
const write = ({ agents }) => agents.writer.ask('Write.');
const says = (...events) => ({ runner: () => of(...events), deltas: true });
const end = (output) => ({ kind: 'session_end', output });
const delta = (text) => ({ kind: 'text_delta', text });
const text = (text) => ({ kind: 'text', text });

describe('messages', () => {
  it.each([
    ['a reply alone', [end('Hi')], ['Hi']],
    ['a text that is the reply', [text('So'), text('Hi'), end('Hi')], ['So', 'Hi']],
    ['a text that is not the reply', [text('So'), end('Hi')], ['So', 'Hi']],
    ['deltas', [delta('H'), delta('i'), text('Hi'), delta('Ho'), text('Ho'), end('Ho')], ['Hi', 'Ho']],
    ['deltas that stop short', [delta('H'), text('Hi'), end('Hi')], ['Hi']],
    ['deltas with no text', [delta('H'), delta('i'), end('Hi')], ['Hi']],
    [
      'another text between deltas',
      [delta('H'), text('So'), delta('i'), text('Hi'), end('Hi')],
      ['Hi', 'So'],
    ],
    ['empty texts', [delta(''), text(''), end('')], []],
  ])('says each thing once, given %s', async (_, events, expected) => {
    const messages = await messagesOf(await translate(await eventsOf(write, says(...events))));
    expect(messages.map(({ content }) => content)).toEqual(expected);
  });

  it('gives a late subscriber the whole text, not its last pieces', async () => {
    const events = await eventsOf(write, says(delta('H'), delta('i'), text('Hi'), end('Hi')));
    const late = events.slice(events.findIndex(({ text }) => text === 'i'));
    expect(await messagesOf(await translate(late))).toMatchObject([{ content: 'Hi' }]);
  });

  it('shows reasoning, and gives every tool call a result, also when its id is used again', async () => {
    const use = (name) => ({ kind: 'tool_call', id: '1', name, input: { n: 1n } });
    const result = { kind: 'tool_result', id: '1', output: 'B', isError: false };
    const options = says({ kind: 'thinking', text: 'Hm' }, use('a'), use('b'), result, use('c'), end(''));
    const called = (name) => ({ toolCalls: [{ function: { name, arguments: '{"n":"1"}' } }] });
    const unanswered = { role: 'tool', metadata: { isError: true } };
    expect(await messagesOf(await translate(await eventsOf(write, options)))).toMatchObject([
      { role: 'reasoning', content: 'Hm' },
      called('a'),
      unanswered,
      called('b'),
      { role: 'tool', content: 'B', metadata: { isError: false } },
      called('c'),
      unanswered,
    ]);
  });

  it("shows narration and checks as activities, and hides the Narrator's calls", async () => {
    const run = async ({ agents }) => [await agents.coder.execute('Do it'), await check('exit 1')];
    const options = {
      runner: fakeRunner({ Coder: 'Done' }),
      narrator: fakeRunner({ Narrator: 'I did it.' }),
    };
    expect(await messagesOf(await translate(await eventsOf(run, options)))).toMatchObject([
      { role: 'assistant', name: 'Coder', content: 'Done' },
      { activityType: 'narration', content: { agent: 'Coder', text: 'I did it.' } },
      { activityType: 'check', content: { command: 'exit 1', status: 'complete', passed: false } },
    ]);
  });
});

it('keeps parallel tasks of one id apart, with their tools, outcomes and tokens', async () => {
  const options = { tools: [{ name: 'Read' }], delay: 1, usage: { inputTokens: 10, outputTokens: 1 } };
  const runner = fakeRunner({ Writer: [reply('A', options), reply(new Error('Broke'), options)] });
  const run = (context) => Promise.allSettled([1, 2].map(() => context.task('T', () => write(context))));
  const events = await translate(await eventsOf(run, { runner }), { threadId: 't', runId: 'r' });

  expect(only(events, 'STEP_FINISHED')).toMatchObject([
    { stepName: 'T', metadata: { outcome: 'complete' } },
    { stepName: 'T (2)', metadata: { taskId: 'T', outcome: 'failed', error: { message: 'Broke' } } },
  ]);
  expect(new Set(only(events, 'TOOL_CALL_RESULT').map(({ toolCallId }) => toolCallId)).size).toBe(2);
  expect(only(events, 'SUBAGENT_ERROR')).toMatchObject([{ message: 'Broke' }]);
  expect(events.at(-1)).toMatchObject({
    threadId: 't',
    runId: 'r',
    usage: [{ inputTokens: 20, outputTokens: 2 }],
  });
});

it('passes on steps, your own events, and a result that is no JSON', async () => {
  const result = { size: 1n, self: {} };
  result.self = result;
  const run = ({ step, emit }) => (step({ step: 'load', output: 3 }), emit('question', { n: 1 }), result);
  expect((await translate(await eventsOf(run))).slice(1)).toMatchObject([
    { type: 'STEP_STARTED', stepName: 'load', metadata: { output: 3 } },
    { type: 'STEP_FINISHED', stepName: 'load' },
    { type: 'CUSTOM', name: 'question', value: { n: 1 } },
    { type: 'RUN_FINISHED', result: { size: '1', self: expect.stringContaining('Circular') } },
  ]);
});

describe('the end', () => {
  const damaged$ = throwError(() => new HarnessError('RECORDING_DAMAGED', 'Damaged'));

  it('is one error for a stream() that fails', async () => {
    const Failing = defineHarness({ agents: {}, run: () => Promise.reject(new Error('Broke')) });
    expect(await translate(Failing.stream())).toMatchObject([
      { type: 'RUN_STARTED' },
      { type: 'RUN_ERROR', code: 'WORKFLOW_FAILED', message: 'Broke' },
    ]);
  });

  it('is a cancellation for a run that is aborted', async () => {
    const abort = (harness) => harness.on('agent:session_start', () => harness.abort());
    expect(endings(await translate(await eventsOf(write, { runner: () => NEVER }, abort)))).toEqual([
      'cancelled',
    ]);
  });

  it('is an error when the source fails or stops early, after all that is open has closed', async () => {
    const whole = await eventsOf(
      (context) => context.task('T', () => write(context)),
      says(delta('H'), end('H')),
    );
    const cut = whole.slice(0, 4);
    expect((await translate(cut)).slice(-4)).toMatchObject([
      { type: 'TEXT_MESSAGE_END' },
      { type: 'SUBAGENT_ERROR' },
      { type: 'STEP_FINISHED' },
      { code: 'UNFINISHED' },
    ]);
    expect(endings(await translate(EMPTY))).toEqual(['UNFINISHED']);
    expect(endings(await translate(damaged$))).toEqual(['RECORDING_DAMAGED']);
    expect(endings(await translate(concat(cut, damaged$)))).toEqual(['RECORDING_DAMAGED']);
    expect(endings(await translate(concat(whole, damaged$)))).toEqual(['success', 'RECORDING_DAMAGED']);
  });

  it('comes for each of two runs that overlap, one after the other', async () => {
    const [a, b] = await Promise.all(['A', 'B'].map((output) => eventsOf(write, says(end(output)))));
    const events = await translate(
      a.flatMap((event, index) => [event, b[index]]),
      { runId: 'r' },
    );
    expect(only(events, 'RUN_FINISHED')).toMatchObject([
      { runId: 'r', result: 'A' },
      { runId: 'r-2', result: 'B' },
    ]);
  });
});

describe('a question', () => {
  const metadata = { runId: 'r', spanId: '0' };
  const event = (topic, fields = {}) => ({
    type: 'harness',
    topic,
    seq: 0,
    timestamp: new Date(0),
    metadata,
    ...fields,
  });
  const values = {
    s: event('harness:start'),
    p: event('harness:question', { key: 'p' }),
    q: event('harness:question', { key: 'q' }),
    r: event('harness:question', { key: 'q', reused: true }),
    a: event('harness:answer', { key: 'q' }),
    w: event('harness:status', { message: 'Other work' }),
    n: event('harness:status', { message: 'No fit', refused: { kind: 'answer' } }),
    c: event('harness:complete'),
  };
  const asks = (...ids) => ({ outcome: { type: 'interrupt', interrupts: ids.map((id) => ({ id })) } });
  const expected = {
    S: { type: 'RUN_STARTED' },
    Q: asks('q'),
    P: asks('p'),
    B: asks('p', 'q'),
    W: { type: 'ACTIVITY_SNAPSHOT' },
    F: { outcome: { type: 'success' } },
  };

  it.each([
    ['is an interrupt, and holds other work back until its answer', 's-q-w-a----c', 'S-Q---(SW)-F'],
    ['shares an interrupt with one that is asked with it', 's-(pq)-a', 'S-B----(SP)'],
    ['is an interrupt again after an answer that does not fit', 's-q-n', 'S-Q-(SWQ)'],
    ['is no interrupt if it is answered at once', 's-(qa)-c', 'S------F'],
    ['is no interrupt in a replay', 's-r-a-c', 'S-----F'],
  ])('%s', (_, input, output) => {
    new TestScheduler((actual, wanted) => expect(actual).toMatchObject(wanted)).run(
      ({ cold, expectObservable }) => {
        const translated$ = cold(input, values).pipe(toAgUi());
        expectObservable(translated$).toBe(output, expected);
        // A second subscription starts afresh.
        expectObservable(translated$).toBe(output, expected);
      },
    );
  });

  it.each([
    ['park', ['interrupt']],
    ['wait', ['interrupt', 'interrupt']],
  ] as const)(
    'that parks a run is an interrupt with %s, and the resume repeats no message',
    async (unanswered, ends) => {
      const cwd = folder();
      const record = join(cwd, 'run.jsonl');
      const replies$ = new Subject();
      const Flow = defineHarness({
        agents: { writer: class Writer extends Agent {} },
        run: (context) =>
          Promise.all([context.task('ask', () => askUser('go', { text: 'Go?' })), write(context)]),
      });
      const options = { cwd, record, unanswered: 'park', runner: () => replies$ } as const;
      const parking = translate(Flow.stream(undefined, options), { unanswered });
      await firstValueFrom(
        interval(5).pipe(
          filter(() => replies$.observed),
          delay(5),
        ),
      );
      replies$.next(end('Written'));
      const parked = await parking;
      expect(endings(parked)).toEqual(ends);
      expect(only(parked, 'TEXT_MESSAGE_CONTENT')).toMatchObject([{ delta: 'Written' }]);
      expect(only(parked, 'STEP_FINISHED').at(-1)).toMatchObject({ metadata: { outcome: 'suspended' } });

      const harness = Flow.create(undefined, { ...options, resume: record });
      harness.send({ kind: 'answer', id: parked.at(-1).outcome.interrupts[0].id, value: 'yes' });
      const [resumed] = await Promise.all([translate(harness.events$, { unanswered }), harness.run()]);
      expect(resumed.map(({ type }) => type)).toEqual([
        'RUN_STARTED',
        'STEP_STARTED',
        'STEP_FINISHED',
        'RUN_FINISHED',
      ]);
      expect(resumed.at(-1).result).toEqual(['yes', 'Written']);
    },
  );
});

it.each(readdirSync(join(ROOT, 'recordings')).filter((name) => name.endsWith('.jsonl')))(
  'gives the official client each tool call of %s, with its result',
  async (name) => {
    const events = await lastValueFrom(readRecording(join(ROOT, 'recordings', name)).pipe(toArray()));
    const messages = await messagesOf(await translate(events));
    const outputs = events.filter(({ topic }) => topic === 'agent:tool_result').map(({ output }) => output);
    expect(outputs).not.toEqual([]);
    expect(messages.filter(({ role }) => role === 'tool').map(({ content }) => content)).toEqual(outputs);
  },
);

it('passes verifyEvents() for any workflow: live, joined late, cut short, or taken up after any event', async () => {
  jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask'] });
  muteErrors();
  const seen = new Set();
  const property = fc.asyncProperty(plans, fc.nat(), async (plan, random) => {
    const live = [];
    const [{ first }] = await finish(
      start(plan, (harness) => harness.events$.pipe(toAgUi()).subscribe((event) => live.push(event))),
    );
    for (const ending of endings(verify(live))) seen.add(ending);
    const at = random % first.length;
    await translate(first.slice(at));
    await translate(first.slice(0, at));
    await translate(first, { after: at });
  });
  await fc
    .assert(property, { seed: 1, numRuns: Number(process.env.LAW_RUNS ?? 150) })
    .finally(jest.useRealTimers);
  expect([...seen]).toEqual(expect.arrayContaining(['success', 'interrupt', 'cancelled', 'WORKFLOW_FAILED']));
});

it('names the line that installs its peer', () => {
  jest.isolateModules(() => {
    jest.doMock('@ag-ui/core', () => {
      throw Object.assign(new Error('Cannot find it'), { code: 'MODULE_NOT_FOUND' });
    });
    const { toAgUi } = require('../../../src/ag-ui');
    expect(toAgUi).toThrow('Run: npm install @ag-ui/core');
  });
  jest.dontMock('@ag-ui/core');
});

it('refuses an option that would be misread', () => {
  expect(() => toAgUi({ after: '3' as never })).toThrow('The option after');
});
