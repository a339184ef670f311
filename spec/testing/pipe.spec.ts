import { CodingAgent, defineHarness, ofType, usage } from '@openharness/sdk';
import { expectRun, fakeRunner, reply } from '@openharness/sdk/testing';
import * as rx from 'rxjs';

const Two = defineHarness({
  agents: { coder: CodingAgent },
  async run({ agents, task }) {
    for (const id of ['T1', 'T2']) await task(id, () => agents.coder.execute(id));
    return 'done';
  },
});
/** Its tasks complete at 1 s and 2 s. */
const two = (answer: unknown = 'Done') =>
  Two.create(undefined, { runner: fakeRunner({ Coder: reply(answer, { delay: 1000 }) }) });
const ids = () => expectRun(two(), 'task:complete').pipe(rx.map(({ id }) => id));
const emitting = (value) => expectRun(two()).pipe(() => rx.of(value));
const messageOf = (promise) =>
  promise.then(
    () => 'It passed.',
    ({ message }) => message,
  );
const T = { a: 'T1', b: 'T2' };

it("draws what operators make of the events, and gives the run's outcome", async () => {
  const outcome = await expectRun(two())
    .pipe(
      usage(),
      rx.map(({ total }) => total.calls),
    )
    .toBe('1s a 999ms (b|)', { a: 1, b: 2 });
  expect(outcome).toMatchObject({ result: 'done', duration: 2000 });
});

it('chains, and leaves the expectation that it extends as it was', async () => {
  await ids()
    .pipe(rx.skip(1))
    .pipe()
    .pipe(rx.map((id) => id.toLowerCase()))
    .toBe('2s (b|)', { b: 't2' });
  const all = ids();
  all.pipe(rx.skip(1));
  await all.toBe('1s a 999ms (b|)', T);
});

it('applies each operator once, so that a later one shares an earlier one', async () => {
  const seen = jest.fn();
  await ids()
    .pipe(rx.tap(seen), rx.share(), (ids$) => rx.zip(ids$, ids$), rx.count())
    .toBe('2s (n|)', { n: 2 });
  expect(seen).toHaveBeenCalledTimes(2);
});

it('takes a control that returns a promise', () =>
  expectRun(two())
    .pipe((events$) =>
      rx.firstValueFrom(events$.pipe(ofType('task:complete'))).then(() => ({ kind: 'pause' })),
    )
    .toBe('1s (p|)', { p: { kind: 'pause' } }));

describe('the end of a pipeline', () => {
  it('may come before that of the run, which goes on', async () => {
    expect(await ids().pipe(rx.take(1)).toBe('1s (a|)', T)).toMatchObject({ result: 'done' });
  });

  it('may come after that of the run', async () => {
    const outcome = await ids().pipe(rx.delay(60_000)).toBe('61s a 999ms (b|)', T);
    expect(outcome.duration).toBe(2000);
  });

  it('may never come, and the pipeline is then unsubscribed', async () => {
    const left = jest.fn();
    const endless = () => ids().pipe(rx.concatWith(rx.NEVER), rx.finalize(left));
    await endless().toBe('1s a 999ms b', T);
    expect(left).toHaveBeenCalledTimes(1);
    await expect(endless().toBe('1s a 999ms (b|)', T)).rejects.toThrow(
      'the end at 2s, but nothing more came',
    );
  });

  it('is waited for only so long', () =>
    expect(
      ids()
        .pipe(() => rx.interval(1000), rx.ignoreElements())
        .toBe(''),
    ).rejects.toMatchObject({
      code: 'RUN_STUCK',
      message: expect.stringContaining('The pipeline has not ended'),
    }));

  it('is | when the run fails', async () => {
    const failed = expectRun(two(new Error('no')), 'task:complete').pipe(rx.count());
    expect((await failed.toBe('1s (n|)', { n: 0 })).error.message).toBe('no');
  });
});

describe('#', () => {
  const impatient = () =>
    ids().pipe(rx.timeout({ first: 500, with: () => rx.throwError(() => new Error('Late')) }));

  it.each([undefined, new Error('Late'), { message: /^La/ }])('matches an error with %p', (error) =>
    impatient().toBe('500ms #', {}, error),
  );

  it.each([
    ['500ms #', new Error('Early'), "whose message is 'Late', not 'Early'"],
    ['499ms #', undefined, 'Expected an error at 499ms, but it came 1ms later'],
    ['500ms |', undefined, "but got the error { name: 'Error', message: 'Late' } at 500ms"],
  ])('rejects %j with %p', (diagram, error, message) =>
    expect(impatient().toBe(diagram, {}, error)).rejects.toThrow(message),
  );

  it('does not match a completion', () =>
    expect(emitting(1).toBe('(a#)', { a: 1 })).rejects.toThrow('but got the end of the pipeline'));
});

describe('a value', () => {
  const values = [0, -1, '', 'task', '*', false, null, undefined, NaN, [], [0], {}, { a: 1 }];

  it.each(values.map((value) => [value]))('%p matches itself, and none of the others', async (value) => {
    for (const other of values) {
      const message = await messageOf(emitting(other).toBe('(a|)', { a: value }));
      expect([other, message === 'It passed.']).toEqual([other, Object.is(other, value)]);
    }
  });

  it('may leave fields out', () =>
    emitting({ kind: 'cancel', taskId: 'T1' }).toBe('(a|)', { a: { kind: 'cancel' } }));

  it('is a selector where it meets an event, and only there', async () => {
    const batches = () => expectRun(two(), 'task').pipe(rx.bufferCount(2), rx.take(1));
    await batches().toBe('1s (a|)', { a: ['task:start', { id: 'T1' }] });
    await expect(batches().toBe('1s (a|)', { a: ['task', 'phase'] })).rejects.toThrow(
      "got [ { topic: 'task:start', id: 'T1' }, { topic: 'task:complete', id: 'T1' } ]",
    );
    const lookalike = emitting({ type: 'task', topic: 'task:start' });
    await expect(lookalike.toBe('(a|)', { a: 'task' })).rejects.toMatchObject({ code: 'MARBLE_MISMATCH' });
  });
});

it('aligns both diagrams at a mismatch, and letters what the diagram lacks', async () => {
  const failing = ids().pipe(rx.concatWith(rx.throwError(() => new RangeError('No more'))));
  expect(await messageOf(failing.toBe('1s a 999ms (b|)', { a: 'T1', b: 0 }))).toBe(
    `The pipeline does not match the diagram. Expected b at 2s, but got 'T2' at 2s.

  time            1s       2s
  expected 1000ms a  999ms (b|)
  actual   1000ms a  999ms (A#)
                           ^

  a = 'T1'
  b = 0
  A = 'T2'

The pipeline failed with { name: 'RangeError', message: 'No more' }.`,
  );
});

it.each([
  [
    'an operator that was not called',
    () => ids().pipe(usage).toBe('|'),
    'Operator 2 of pipe() is [Function: usage]',
  ],
  ['what is no function', () => expectRun(two()).pipe('task').toBe('|'), "Operator 1 of pipe() is 'task'"],
  ['a letter with no value', () => ids().toBe('x|', T), '"x", which the values lack'],
  ['a !', () => ids().toBe('--!'), 'take() or takeUntil()'],
])('refuses %s', (_, expectation, message) =>
  expect(expectation()).rejects.toMatchObject({
    code: 'INVALID_USAGE',
    message: expect.stringContaining(message),
  }),
);
