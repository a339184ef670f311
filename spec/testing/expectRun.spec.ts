import { defineHarness } from '@openharness/sdk';
import { expectRun } from '@openharness/sdk/testing';

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const harnessOf = (run) => defineHarness({ agents: {}, run }).create();
const nap = (ms = 3_600_000, data?) => harnessOf(({ task }) => task('T1', () => sleep(ms).then(() => data)));
const values = { s: 'task:start', c: { topic: 'task:complete', id: 'T1' } };
const messageOf = (promise) =>
  promise.then(
    () => 'It passed.',
    ({ message }) => message,
  );

it.each(['s 3599999ms (c|)', '  s 59m 59.999s (c|)', 's---- 3599995ms (c|)', 's\t3599999ms\r\n(c|)'])(
  'matches an hour of sleep with %j',
  async (diagram) => {
    const outcome = await expectRun(nap(3_600_000, 7), 'task').toBe(diagram, values);
    expect(outcome).toMatchObject({ result: 7, duration: 3_600_000 });
  },
);

it.each([
  's 3599998ms (c|)',
  's 3600000ms (c|)',
  '-s 3599998ms (c|)',
  's 3599999ms c|',
  's 3599999ms c',
  's 3599999ms |',
  's 3599999ms (cc|)',
  's 3599999ms (c|)c',
  'c 3599999ms (s|)',
  '',
])('rejects %j', async (diagram) => {
  await expect(expectRun(nap(), 'task').toBe(diagram, values)).rejects.toMatchObject({
    code: 'MARBLE_MISMATCH',
  });
});

it('shows every event with no selector, and any that match with several', async () => {
  const all = { ...values, o: 'harness:start', e: 'harness:complete' };
  await expectRun(nap(10)).toBe('(os) 6ms (ce|)', all);
  await expectRun(nap(10), 'task:start', 'harness:complete').toBe('s 9ms (e|)', all);
  await expectRun(nap(10), ['task:start', 'harness:complete']).toBe('s 9ms (e|)', all);
  await expectRun(nap(1100), 'phase').toBe('1.1s |');
});

it('ends a failed run with |, and gives its error', async () => {
  const error = new Error('no');
  const failing = () => harnessOf(() => sleep(2).then(() => Promise.reject(error)));
  const outcome = await expectRun(failing(), 'error').toBe('--(e|)', { e: { message: 'no' } });
  expect(outcome.error).toBe(error);
  expect(await messageOf(expectRun(failing(), 'task').toBe('|'))).toContain('The run failed: no');
});

describe('a partial event', () => {
  const data = {
    list: [{ a: 1, b: 2 }],
    at: new Date(5),
    text: 'hello',
    ids: new Set([1]),
    error: new Error('x'),
  };
  const check = (partial) => expectRun(nap(0, data), 'task:complete').toBe('(c|)', { c: { data: partial } });

  it.each([
    { list: [{ a: 1 }] },
    { at: new Date(5) },
    { text: /ell/g },
    { text: expect.any(String) },
    { ids: new Set([1]) },
    { error: new Error('x') },
    { missing: undefined },
  ])('matches %p', check);

  it.each([
    { list: [] },
    { list: [{ a: 2 }] },
    { at: new Date(6) },
    { text: /^ell/ },
    { text: expect.any(Number) },
    { text: {} },
    { ids: new Set([2]) },
    { error: new Error('y') },
    { missing: { deep: 1 } },
  ])('does not match %p', (partial) => expect(check(partial)).rejects.toThrow('whose data.'));
});

describe('a mismatch', () => {
  it('aligns both diagrams, and gives the first difference and a legend', async () => {
    expect(await messageOf(expectRun(nap(), 'task').toBe('s 3599998ms (c|)', values))).toMatchInlineSnapshot(`
     "The run does not match the diagram. Expected c at 59m 59s 999ms, but it came 1ms later.

       time     0ms           59m 59s 999ms           1h
       expected s   3599998ms (c|)
       actual   s                           3599999ms (c|)
                              ^

       s = 'task:start'
       c = { topic: 'task:complete', id: 'T1' }"
    `);
  });

  it('letters the events that the diagram lacks, so that its actual line can be pasted', async () => {
    const two = () =>
      harnessOf(async ({ task }) => {
        await task('T1', () => sleep(3));
        await task('T2', () => sleep(60_000));
      });
    const message = await messageOf(expectRun(two(), 'task').toBe('s--(c|)', values));
    expect(message).toMatchInlineSnapshot(`
     "The run does not match the diagram. Expected the end at 3ms, but got { topic: 'task:start', id: 'T2' } at 3ms.

       time     0ms    3ms          1m 3ms
       expected s   -- (c|)
       actual   s   -- (cs) 59996ms (A|)
                       ^

       s = 'task:start'
       c = { topic: 'task:complete', id: 'T1' }
       A = { topic: 'task:complete', id: 'T2' }"
    `);
    await expectRun(two(), 'task').toBe(/actual(.*)/.exec(message)[1], { ...values, A: { id: 'T2' } });
  });

  it('shows only the surroundings of the difference in a long run', async () => {
    const many = harnessOf(async ({ emit }) => {
      for (let n = 0; n < 2000; n++) await sleep(10).then(() => emit('tick', { ok: n !== 1000 }));
    });
    const message = await messageOf(
      expectRun(many, 'tick').toBe(`-${' 9ms t'.repeat(2000)}`, { t: { ok: true } }),
    );
    expect(message).toContain('Expected t at 10s 10ms');
    expect(message).toMatch(/actual +… t .* …\n/);
    expect(message.length).toBeLessThan(2000);
  });

  it('explains an event that comes too soon after a group to be drawn', async () => {
    const message = await messageOf(expectRun(nap(1), 'task', 'harness:start').toBe('(ss)(c|)', values));
    expect(message).toMatch(/<3ms.*A group takes a frame for each/s);
  });
});

it.each([
  ['s 1h (c|)', 'A time is in ms, s or m'],
  ['x|', '"x", which the values lack'],
  ['s#', "'harness:error'"],
  [undefined, 'is not text'],
])('refuses the diagram %j', (diagram, message) =>
  expect(expectRun(nap()).toBe(diagram, values)).rejects.toThrow(message),
);

it('refuses a workflow in place of a harness, and a harness that has run', async () => {
  await expect(expectRun(defineHarness({ agents: {}, run() {} })).toBe('|')).rejects.toThrow(
    'Workflow.create',
  );
  const used = nap(0);
  await used.run();
  await expect(expectRun(used).toBe('|')).rejects.toThrow('runs once');
});
