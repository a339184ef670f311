import { CodingAgent, defineHarness, ofType, ReviewAgent, wrapAgent } from '@openharness/sdk';
import { expectRun, fakeRunner, reply } from '@openharness/sdk/testing';
import { map, of, retry, timeout } from 'rxjs';
import { TestScheduler } from 'rxjs/testing';

const code = (runner, task = 'a') => wrapAgent(CodingAgent, { runner }).run(task);
const workflowOf = (run) => defineHarness({ agents: { coder: CodingAgent }, run });
const Code = workflowOf(({ agents }) => agents.coder.execute$('a'));

it('gives one reply to every call, and lists the requests', async () => {
  const runner = fakeRunner({ Coder: 'done' });
  expect([await code(runner, 'a'), await code(runner, 'b')]).toMatchObject([
    { summary: 'done' },
    { summary: 'done' },
  ]);
  expect(runner.requests).toMatchObject([{ agent: 'Coder', input: 'a' }, { input: 'b' }]);
});

it('gives the replies of an array in turn, of whatever kind', async () => {
  const error = new Error('no');
  const runner = fakeRunner({
    Coder: [error, '', ({ input }) => input, async () => 'later', of({ kind: 'session_end', output: 'raw' })],
  });
  await expect(code(runner)).rejects.toBe(error);
  for (const summary of ['', 'a', 'later', 'raw']) expect(await code(runner)).toMatchObject({ summary });
});

it('sends an object as JSON', async () => {
  const verdict = { passed: false, feedback: 'No test' };
  expect(await wrapAgent(ReviewAgent, { runner: fakeRunner({ Reviewer: verdict }) }).run('a')).toEqual(
    verdict,
  );
});

describe('tools, delays and usage', () => {
  const usage = { inputTokens: 1, outputTokens: 2 };
  const tools = [{ name: 'Bash', input: { command: 'ls' }, output: 'a.ts', delay: 3 }];
  const runner = fakeRunner({ Coder: reply('done', { tools, delay: 60_000, usage }) });
  const selectors = ['agent:tool_*', 'agent:session_end'];
  const diagram = 'c--r 59999ms (e|)';

  it('follow the virtual clock', async () => {
    await expectRun(Code.create(undefined, { runner }), selectors).toBe(diagram, {
      c: { kind: 'tool_call', id: 'tool-1', name: 'Bash', input: { command: 'ls' } },
      r: { kind: 'tool_result', id: 'tool-1', output: 'a.ts', isError: false },
      e: { output: 'done', usage },
    });
  });

  it('follow TestScheduler, as does narration by a model', () => {
    new TestScheduler((actual, expected) => expect(actual).toEqual(expected)).run(({ expectObservable }) => {
      const kinds$ = Code.stream(undefined, { runner }).pipe(
        ofType(...selectors),
        map(({ kind }) => kind),
      );
      expectObservable(kinds$).toBe(diagram, { c: 'tool_call', r: 'tool_result', e: 'session_end' });

      const narrator = fakeRunner({ Narrator: reply('I listed the files.', { delay: 2 }) });
      const told$ = Code.stream(undefined, { runner, narrator }).pipe(
        ofType('narrative'),
        map(({ text }) => text),
      );
      expectObservable(told$).toBe('60005ms (n|)', { n: 'I listed the files.' });
    });
  });

  it('go with a failure too', async () => {
    const runner = fakeRunner({ Coder: reply(new Error('no'), { delay: 2, usage }) });
    await expectRun(Code.create(undefined, { runner }), 'agent:session_end').toBe('--(e|)', {
      e: { error: { message: 'no' }, usage },
    });
  });

  it('can last for ever', async () => {
    const Timed = workflowOf(({ agents }) => agents.coder.execute$('a').pipe(timeout(5)));
    const runner = fakeRunner({ Coder: reply('never', { delay: Infinity }) });
    await expectRun(Timed.create(undefined, { runner }), 'agent:session_end').toBe('-----(e|)', {
      e: { cancelled: true },
    });
  });

  it.each([-1, NaN, '5s'])('refuses the delay %p', (delay) => {
    expect(() => reply('done', { delay })).toThrow('0 or more milliseconds');
  });
});

describe('an unscripted call', () => {
  it.each([
    [{ coder: 'done' }, 'Add "Coder" to the script, which has: coder.'],
    [{ Coder: [] }, 'Its array ends after 0'],
    [{ Coder: () => undefined }, 'Its script gave nothing'],
  ])('names the agent, the call and the remedy', (script, remedy) =>
    expect(code(fakeRunner(script), 'Fix it')).rejects.toThrow(
      `call 1 of the Coder (Coder), which asks 'Fix it'. ${remedy}`,
    ),
  );

  it.each([
    ['catch', ({ agents }) => agents.coder.execute('a').catch(() => 'hidden')],
    ['retry', ({ agents }) => agents.coder.execute$('a').pipe(retry())],
  ])('is not hidden by a %s', async (_, run) => {
    const runner = fakeRunner({});
    await expect(workflowOf(run).create(undefined, { runner }).run()).rejects.toMatchObject({
      code: 'UNSCRIPTED_CALL',
    });
    expect(runner.requests).toHaveLength(1);
  });

  it('fails a diagram that would match', () =>
    expect(
      expectRun(Code.create(undefined, { runner: fakeRunner({}) }), 'task').toBe('|'),
    ).rejects.toMatchObject({
      code: 'UNSCRIPTED_CALL',
    }));
});
