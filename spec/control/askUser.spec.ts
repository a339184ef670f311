import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { askUser, askUser$, defineHarness, forTask, ofType, remember } from '@openharness/sdk';
import { fakeRunner } from '@openharness/sdk/testing';
import { catchError, concatMap, count, delay, map, of, range, take, timeout, timer } from 'rxjs';
import { TestScheduler } from 'rxjs/testing';
import { z } from 'zod';
import { newFile } from '../recording/recordings';
import { answer, at, cancel, code, on, play, sleep } from './runs';

const DAY = 86_400_000;
const asking = (options?) => () => askUser('go', { text: 'Go?', ...options });
const replayOf = (recording) => ({ mode: 'replay', recording });

afterEach(() => jest.restoreAllMocks());

describe('a question', () => {
  it('waits for its answer, which is recorded with what was asked', async () => {
    const run = ({ task }) => task('T', asking({ details: { sha: 'abc' } }));
    const { result, events, frames } = await play(run, { controls: [at(500, answer('yes'))] });
    const asked = { id: 'go', text: 'Go?', details: { sha: 'abc' }, metadata: { taskId: 'T' } };
    expect(result).toBe('yes');
    expect(frames('task:complete')).toEqual([500]);
    expect(events.slice(2, 5)).toMatchObject([
      { type: 'harness', topic: 'harness:question', ...asked },
      { type: 'harness', topic: 'harness:command', kind: 'answer', id: 'go', value: 'yes' },
      { type: 'harness', topic: 'harness:answer', value: 'yes', ...asked },
    ]);
  });

  it('goes on in its own task after an answer from outside', async () => {
    const run = ({ task, agents }) =>
      task('T', () => askUser$('go', { text: 'Go?' }).pipe(concatMap((said) => agents.echo.ask(said))));
    const { all } = await play(run, { controls: [at(5, answer('yes'))] });
    expect(all('agent:session_start')).toMatchObject([{ callId: 'T/Echo', prompt: 'yes' }]);
  });

  it('has its answer in the recording before the workflow acts on an immediate one', async () => {
    const record = newFile();
    const run = () => askUser$('go', { text: 'Go?' }).pipe(concatMap(() => of(readFileSync(record, 'utf8'))));
    const { result } = await play(run, { record, controls: [on('harness:question', answer(true))] });
    expect(result).toContain('"topic":"harness:answer"');
  });

  it('takes the first of two immediate answers, and reports the second', async () => {
    const controls = [on('harness:question', answer(1)), on('harness:question', answer(2))];
    const { result, statuses, all } = await play(asking(), { controls });
    expect([result, all('harness:command').length]).toEqual([1, 1]);
    expect(statuses).toEqual(['The command "answer" changed nothing: no question "go" is open.']);
  });

  it.each([
    ['a schema', z.boolean(), 'yes', /expected boolean/],
    ['an asynchronous schema', z.boolean().refine(async () => true), 'yes', /expected boolean/],
    ['a schema that throws', z.any().refine((value) => value.valueOf()), null, /null/],
    ['JSON', undefined, new Map(), /a Map/],
  ])('stays open after an answer that does not fit %s, and says why', async (_, schema, bad, why) => {
    const controls = [at(1, answer(bad)), at(2, answer(true))];
    const { result, statuses, frames } = await play(asking({ schema }), { controls });
    expect([result, frames('harness:command')]).toEqual([true, [2]]);
    expect(statuses).toEqual([expect.stringMatching(why)]);
  });

  it('gives the oldest of its id an answer, unless that names a key', async () => {
    const run = ({ task }) => Promise.all(['A', 'B', 'C'].map((id) => task(id, asking())));
    const controls = [
      (events$) =>
        events$.pipe(
          forTask('C'),
          ofType('harness:question'),
          map(({ key }) => answer('c', key)),
        ),
      at(2, answer('a')),
      at(3, answer('b')),
    ];
    expect((await play(run, { controls })).result).toEqual(['a', 'b', 'c']);
  });

  it('passes an answer to the next of its id while its schema is busy', async () => {
    const ask = asking({ schema: z.number().refine(async () => true) });
    const controls = [() => timer(1).pipe(concatMap(() => [answer(1), answer(2)]))];
    expect((await play(() => Promise.all([ask(), ask()]), { controls })).result).toEqual([1, 2]);
  });

  it('is not answered by the key of an earlier one', async () => {
    const run = async () => [
      await asking({ timeoutMs: 5, default: 'no' })(),
      await asking({ timeoutMs: 9, default: 'no' })(),
    ];
    const late = (events$) =>
      events$.pipe(
        ofType('harness:question'),
        take(1),
        delay(7),
        map(({ key }) => answer('yes', key)),
      );
    expect((await play(run, { controls: [late] })).result).toEqual(['no', 'no']);
  });

  it.each([1000, 40 * DAY])('gives its default after %d ms', async (timeoutMs) => {
    const { result, duration, all } = await play(asking({ timeoutMs, default: false }));
    expect([result, duration]).toEqual([false, timeoutMs]);
    expect(all('harness:answer')).toMatchObject([{ value: false, timedOut: true }]);
  });

  it('fails when the time is up and it has no default', async () => {
    expect((await play(asking({ timeoutMs: 5 }))).error).toMatchObject({ code: 'QUESTION_TIMEOUT' });
  });

  it('is withdrawn with its task', async () => {
    const run = ({ task }) => task('T', asking()).catch(() => sleep(10));
    const { all, statuses } = await play(run, { controls: [at(1, cancel('T')), at(2, answer(1))] });
    expect(all('harness:answer')).toMatchObject([{ cancelled: true }]);
    expect(statuses).toEqual([expect.stringContaining('no question "go" is open')]);
  });

  it('needs no stack for each of many that are answered at once', async () => {
    const run = () =>
      range(5000).pipe(
        concatMap(() => askUser$('go', { text: 'Go?' })),
        count(),
      );
    expect((await play(run, { controls: [on('harness:question', answer(1))] })).result).toBe(5000);
  });

  it('touches no promise', () => {
    const run = () => askUser$('go', { text: 'Go?', timeoutMs: 30, default: 'no' });
    let last;
    new TestScheduler(() => undefined).run(() =>
      defineHarness({ agents: {}, run })
        .stream()
        .subscribe((event) => (last = event)),
    );
    expect(last.result).toBe('no');
  });

  it.each([
    [{ text: undefined }, /option text/],
    [{ timeout: 5 }, /no option "timeout"/],
    [{ timeoutMs: '1h' }, /option timeoutMs/],
    [{ schema: {} }, /Standard Schema/],
    [{ details: { files: new Set() } }, /details of askUser\('go'\) cannot keep a Set/],
    [{ default: NaN }, /default of askUser/],
  ])('refuses %p', async (options, message) => {
    const { error, all } = await play(asking(options));
    expect(error).toMatchObject({ code: 'INVALID_USAGE', message: expect.stringMatching(message) });
    expect(all('harness:question')).toEqual([]);
  });

  it('keeps the process alive while it waits', async () => {
    const program = `
      const { askUser, defineHarness } = require('./dist');
      const harness = defineHarness({ agents: {}, run: () => askUser('go', { text: 'Go?' }) }).create();
      process.once('beforeExit', () => setTimeout(() => harness.send({ kind: 'answer', id: 'go', value: 7 }), 20).unref());
      harness.run().then(({ result }) => (process.exitCode = result));`;
    const [status] = await once(spawn(process.execPath, ['-e', program], { stdio: 'inherit' }), 'exit');
    expect(status).toBe(7);
  });
});

describe('a recorded answer', () => {
  const answered = async (run, value) => {
    const record = newFile();
    return { record, live: await play(run, { record, controls: [at(5, answer(value))] }) };
  };

  it('is replayed with the same events, and converted by the schema again', async () => {
    const run = asking({ schema: z.string().transform((text) => new Date(text)) });
    const { record, live } = await answered(run, '2030-01-01');
    const replay = await play(run, {
      ...replayOf(record),
      controls: [on('harness:question', answer('1999'))],
    });
    expect(replay.result).toEqual(new Date('2030-01-01'));
    expect(replay.topics).toEqual(live.topics);
  });

  it('is reused by each resume, which does not ask, and by a replay of that', async () => {
    const { record } = await answered(asking({ details: { a: 1, b: 2 } }), 'yes');
    const run = asking({ details: { b: 2, a: 1 } });
    for (let resumes = 0; resumes < 2; resumes++) {
      const { result, all } = await play(run, { record, resume: record });
      expect([result, all('harness:question')]).toEqual(['yes', []]);
    }
    expect((await play(run, replayOf(record))).result).toBe('yes');
  });

  it.each([{ text: 'Go now?' }, { details: 'v2' }, { details: undefined }, { schema: z.number() }])(
    'does not hold for a question with %p',
    async (change) => {
      const { record } = await answered(asking({ details: 'v1' }), 'yes');
      const changed = asking({ details: 'v1', ...change });
      const controls = [on('harness:question', answer(2))];
      expect((await play(changed, { resume: record, controls })).result).toBe(2);
      expect((await play(changed, { ...replayOf(record), controls })).result).toBe(2);
      const { error, all } = await play(changed, replayOf(record));
      expect([error.code, all('harness:command')]).toEqual(['AWAITING_INPUT', []]);
    },
  );

  it('that was given inside a remember does not answer a later question', async () => {
    const record = newFile();
    const run = async () => [await remember('first', asking()), await asking()()];
    await play(run, { record, controls: [at(1, answer('yes')), at(2, answer('no'))] });
    expect((await play(run, { resume: record })).result).toEqual(['yes', 'no']);
  });

  it('is for the details as they were shown', async () => {
    const details = { files: ['a'] };
    const run = () => Promise.all([asking({ details })(), details.files.push('b')]);
    const { record } = await answered(run, 'yes');
    const { error } = await play(asking({ details }), { resume: record, unanswered: 'park' });
    expect(error.code).toBe('AWAITING_INPUT');
  });

  it.each([
    ['its default', asking({ timeoutMs: 9, default: 'no' }), 'no'],
    ['a timeout that was caught', () => asking({ timeoutMs: 9 })().catch(code), 'QUESTION_TIMEOUT'],
  ])('may be %s', async (_, run, result) => {
    const record = newFile();
    await play(run, { record });
    expect(await play(run, replayOf(record))).toMatchObject({ result, duration: 0 });
    expect(await play(run, { resume: record })).toMatchObject({ result, duration: 0 });
  });

  it('is asked for again, with new time, if its timeout ended the run', async () => {
    const [record, run] = [newFile(), asking({ timeoutMs: 9 })];
    await play(run, { record });
    expect((await play(run, { resume: record, controls: [at(8, answer(1))] })).result).toBe(1);
  });

  it('replays a question that an operator gave up on', async () => {
    const record = newFile();
    const run = () =>
      askUser$('go', { text: 'Go?' }).pipe(
        timeout(50),
        catchError(() => of('gave up')),
      );
    await play(run, { record });
    expect((await play(run, replayOf(record))).result).toBe('gave up');
  });
});

describe('parking', () => {
  const park = { unanswered: 'park' };
  const parked = async (run) => {
    const record = newFile();
    const { error } = await play(run, { record, ...park });
    expect(error).toMatchObject({ code: 'AWAITING_INPUT', message: expect.stringContaining(record) });
    return { record, resume: record, ...park };
  };

  it('waits for the calls of other work, and for what remember does', async () => {
    const other = async ({ agents }) => {
      await agents.echo.ask('10');
      await remember('deploy', () => sleep(100));
      await agents.echo.ask('1000');
    };
    const { error, duration, all } = await play((context) => Promise.all([asking()(), other(context)]), park);
    expect([error.code, duration]).toEqual(['AWAITING_INPUT', 1110]);
    expect(all('agent:session_end').map(({ output }) => output)).toEqual(['10', '1000']);
  });

  it('does not wait for the remember that asks, and cannot be caught', async () => {
    const { error } = await play(() => remember('choice', asking()).catch(() => 'caught'), park);
    expect(error.code).toBe('AWAITING_INPUT');
  });

  it('leaves time for a control that answers at once, and for a slow schema', async () => {
    const schema = z.number().refine(() => sleep(50).then(() => true));
    const controls = [on('harness:question', answer(1))];
    expect((await play(asking({ schema }), { ...park, controls })).result).toBe(1);
  });

  it('goes on with an answer that is sent before the resume starts, and repeats no call', async () => {
    const run = async ({ agents }) => [
      await agents.echo.ask('plan'),
      await agents.echo.ask(await asking()()),
    ];
    const options = await parked(run);
    expect((await play(run, options)).error.code).toBe('AWAITING_INPUT');
    const resumed = await play(run, { ...options, send: [answer('ship')] });
    expect(resumed).toMatchObject({ result: ['plan', 'ship'], prompts: ['ship'], statuses: [] });
  });

  it('does not give such an answer to a question that has changed', async () => {
    const options = await parked(asking({ details: 'v1' }));
    const { error, statuses } = await play(asking({ details: 'v2' }), { ...options, send: [answer(true)] });
    expect([error.code, statuses]).toEqual(['AWAITING_INPUT', [expect.stringContaining('has changed')]]);
  });

  it('gives a resume time to reach the question that such an answer is for', async () => {
    const late = () => sleep(5).then(() => askUser('late', { text: 'Late?' }));
    const run = ({ agents }) => Promise.all([asking()(), late(), agents.echo.ask('10')]);
    const { all } = await play(run, { ...(await parked(run)), send: [answer(1, 'late')] });
    expect(all('harness:answer')).toMatchObject([
      { id: 'late', value: 1 },
      { id: 'go', cancelled: true },
    ]);
  });

  it('does not give such an answer to a later question of that id', async () => {
    const run = async () => [await asking()(), await asking()()];
    const { error, all } = await play(run, { ...(await parked(run)), send: [answer(1), answer(2)] });
    expect([error.code, all('harness:command').length]).toEqual(['AWAITING_INPUT', 1]);
  });

  it('counts the timeout from the first asking, and prefers an answer that has come', async () => {
    const run = asking({ timeoutMs: DAY, default: 'no' });
    const { resume } = await parked(run);
    expect((await play(run, { resume, ...park })).error.code).toBe('AWAITING_INPUT');
    jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 2 * DAY);
    expect((await play(run, { resume, ...park })).result).toBe('no');
    expect((await play(run, { resume, ...park, send: [answer('yes')] })).result).toBe('yes');
  });

  it('does not make a failed call again that the question is about', async () => {
    const run = ({ agents }) => agents.echo.ask('x', { runner }).catch(asking());
    const runner = fakeRunner({ Echo: [new Error('failed')] });
    expect((await play(run, { ...(await parked(run)), send: [answer('skip')] })).result).toBe('skip');
  });

  it('replays to the same end, which cannot be caught', async () => {
    const run = () => asking()().catch(code);
    const { record } = await parked(run);
    expect((await play(run, replayOf(record))).error.code).toBe('AWAITING_INPUT');
  });
});
