import {
  Agent,
  CodingAgent,
  conversation,
  defineHarness,
  HarnessError,
  waitOutLimits,
  withFallback,
} from '@openharness/sdk';
import { expectRun, fakeRunner } from '@openharness/sdk/testing';
import { asyncScheduler, concat, concatMap, defer, from, of, throwError, timer } from 'rxjs';
import { runVirtually } from '../../src/testing/runVirtually';

const [MINUTE, HOUR] = [60_000, 3_600_000];
const limit = (ms?, usage?) =>
  throwError(() => {
    const until = ms && new Date(asyncScheduler.now() + ms);
    return new HarnessError('AGENT_RATE_LIMITED', 'limit', { until, usage });
  });

/** The Coder makes one call after each of these pauses. Gives who was asked, at which minute. */
async function work(firstReplies, fallbackReplies, pauses = [0], options = {}) {
  const [first, fallback] = [fakeRunner({ Coder: firstReplies }), fakeRunner({ Coder: fallbackReplies })];
  const asked = [];
  let start;
  const logged = (name, runner) => (request) =>
    defer(() => (asked.push(`${name} ${(asyncScheduler.now() - start) / MINUTE}`), runner(request)));
  const harness = defineHarness({
    agents: { coder: CodingAgent },
    narrator: 'off',
    run({ agents }) {
      start = asyncScheduler.now();
      return from(pauses).pipe(
        concatMap((ms) => timer(ms).pipe(concatMap(() => agents.coder.execute$('one')))),
      );
    },
  }).create(undefined, {
    runner: waitOutLimits(withFallback(logged('first', first), logged('other', fallback), { name: 'codex' })),
    ...options,
  });
  const { events } = await runVirtually(harness);
  const on = (topic) => events.filter((event) => event.topic === topic).map(Object);
  return { asked, first, fallback, on, error: on('harness:error')[0] };
}

it('waits for the first agent if the fallback is not logged in', async () => {
  const { asked, on, error } = await work([limit(HOUR), 'done'], new HarnessError('AGENT_LOGIN', 'Log in.'));
  expect([asked, error]).toEqual([['first 0', 'other 0', 'first 60'], undefined]);
  expect(on('harness:status')[1].message).toMatch(/codex cannot take over: Log in\./);
});

it('takes over for later calls too, says so, and hands back when the limit ends', async () => {
  const { asked, on } = await work([limit(HOUR), 'done'], 'done', [0, 59 * MINUTE, MINUTE]);
  expect(asked).toEqual(['first 0', 'other 0', 'other 59', 'first 60']);
  expect(on('harness:status').map(({ message, metadata }) => [message, metadata.importance])).toEqual([
    [expect.stringContaining('codex takes over as the Coder'), 'critical'],
    [expect.stringContaining('codex takes over as the Coder'), undefined],
  ]);
});

it('asks the first again after five minutes, if it named no end', async () => {
  const { asked } = await work([limit(), 'done'], 'done', [0, 4 * MINUTE, MINUTE]);
  expect(asked).toEqual(['first 0', 'other 0', 'other 4', 'first 5']);
});

it.each([
  [HOUR, 2 * HOUR, 'first 60'],
  [2 * HOUR, HOUR, 'other 60'],
  [undefined, HOUR, 'first 5'],
  [HOUR, undefined, 'other 5'],
])('with limits of %s and %s ms, waits for the one that ends first', async (one, two, last) => {
  const { asked, first, fallback } = await work([limit(one), 'done'], [limit(two), 'done']);
  expect(asked).toEqual(['first 0', 'other 0', last]);
  expect((last.startsWith('first') ? first : fallback).requests[1].prompt).toContain('partial edits');
});

it('runs out of patience if neither names an end', async () => {
  const { error } = await work(limit(), limit());
  expect(error).toMatchObject({ code: 'AGENT_UNAVAILABLE' });
});

it('leaves other outages to be waited out', async () => {
  const { fallback, error } = await work([new HarnessError('AGENT_OVERLOADED', 'busy'), 'done'], 'done');
  expect([fallback.requests, error]).toEqual([[], undefined]);
});

it("keeps the first's model from the fallback, and tells only the call that was cut off of its edits", async () => {
  const { first, fallback } = await work([limit(HOUR)], 'done', [0, 0], { model: 'opus' });
  const seen = [...first.requests, ...fallback.requests];
  expect(seen.map(({ model, prompt }) => [model, prompt.includes('partial edits')])).toEqual([
    ['opus', false],
    [undefined, true],
    [undefined, false],
  ]);
});

describe('the usage of the failed try', () => {
  const usage = { inputTokens: 10, outputTokens: 1, costUsd: 0.25 };
  const reply = of({ kind: 'session_end', output: 'done', usage });
  const twice = { inputTokens: 20, outputTokens: 2, costUsd: 0.5 };

  it.each([
    ['replies', [reply]],
    ['fails', [throwError(() => new HarnessError('AGENT_FAILED', 'crashed', { usage }))]],
    ['is limited too', [limit(MINUTE, usage), 'done']],
  ])('counts when the fallback %s', async (_, replies) => {
    const { on, fallback } = await work([limit(HOUR, usage)], replies, [0], { budget: { usd: 1 } });
    expect(on('agent:session_end').map((end) => end.usage)).toEqual([twice]);
    expect(fallback.requests[0].maxCostUsd).toBe(0.75);
  });

  it('can spend the budget', async () => {
    const { asked, error } = await work([limit(HOUR, usage)], 'done', [0], { budget: { usd: 0.25 } });
    expect([asked, error.code]).toEqual([['first 0'], 'BUDGET_REACHED']);
  });
});

it("gives neither runner the other's session", async () => {
  const says = (output, program) =>
    of({ kind: 'session_end', output, session: { program, id: '1' } } as const);
  const first = fakeRunner({ Agent: [says('red', 'a'), limit(HOUR), 'blue'] });
  const fallback = fakeRunner({ Agent: says('green', 'b') });
  const harness = defineHarness({
    agents: { agent: Agent },
    run({ agents }) {
      const chat = conversation(agents.agent);
      return concat(chat.ask$('one'), chat.ask$('two'), timer(HOUR), chat.ask$('three'));
    },
  }).create(undefined, { runner: withFallback(first, fallback) });
  await runVirtually(harness);
  expect(first.requests.map(({ conversation }) => conversation.session?.program)).toEqual([
    undefined,
    'a',
    undefined,
  ]);
  expect(fallback.requests[0].conversation).toEqual({ message: 'two' });
  expect(first.requests[2].prompt).toMatch(/red[^]*green/);
});

it.each([
  ['mini', ['mini']],
  [undefined, []],
])("narrates with the fallback's small model %s, or else with none", async (narratorModel, models) => {
  const first = Object.assign(fakeRunner({ Coder: limit(HOUR) }), { narratorModel: 'haiku' });
  const fallback = Object.assign(fakeRunner({ Coder: 'done', Narrator: 'I did it.' }), { narratorModel });
  const harness = defineHarness({
    agents: { coder: CodingAgent },
    run: ({ agents }) => agents.coder.execute$('one'),
  }).create(undefined, { runner: withFallback(first, fallback) });
  await expectRun(harness, ['harness:complete']).toBe('(c|)', { c: 'harness:complete' });
  expect(fallback.requests.flatMap(({ agent, model }) => (agent === 'Narrator' ? [model] : []))).toEqual(
    models,
  );
  expect(first.requests).toHaveLength(1);
});

it('refuses a name in place of a runner', () => {
  expect(() => withFallback(fakeRunner({}), 'codex' as never)).toThrow("shellRunner('codex')");
});
