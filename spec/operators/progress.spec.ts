import { progress, task } from '@openharness/sdk';
import { firstValueFrom, from, map, of, toArray } from 'rxjs';
import { ran, reply } from '../harness/runs';
import { event } from './events';
import { marbles } from './marbles';

const brief = map(({ completed, failed, total, running }) =>
  `${completed}+${failed}/${total} ${running}`.trim(),
);
const events = {
  p: event('harness:plan', { tasks: ['A', 'B'] }),
  d: event('harness:plan', { tasks: ['A', 'A'] }),
  A: event('task:start', { id: 'A', spanId: '1' }),
  a: event('task:complete', { id: 'A', spanId: '1' }),
  f: event('task:failed', { id: 'A', spanId: '1' }),
  B: event('task:start', { id: 'B', spanId: '2' }),
  N: event('task:start', { id: 'nested', spanId: '3', parentSpanId: '1' }),
  n: event('task:complete', { id: 'nested', spanId: '3', parentSpanId: '1' }),
};

it('counts against the plan, and unsubscribes with its subscriber', () =>
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const source = cold('p-A-B-Nn-a---|', events);
    const expected = '   0-1-2----3-   ';
    const subs = '       ^---------!   ';
    expectObservable(source.pipe(progress(), brief), subs).toBe(expected, [
      '0+0/2',
      '0+0/2 A',
      '0+0/2 A,B',
      '1+0/2 B',
    ]);
    expectSubscriptions(source.subscriptions).toBe(subs);
  }));

it('counts tasks as they start when there is no plan, and a retried one once', () =>
  marbles(({ cold, expectObservable }) => {
    const source = cold('A-f-A-a|', events);
    const expected = '   0-1-0-2|';
    expectObservable(source.pipe(progress(), brief)).toBe(expected, ['0+0/1 A', '0+1/1', '1+0/1']);
  }));

it('does not take a planned id that repeats for a retry', () =>
  marbles(({ cold, expectObservable }) => {
    const source = cold('d-A-f-A-a|', events);
    const expected = '   0-1-2-3-4|';
    expectObservable(source.pipe(progress(), brief)).toBe(expected, [
      '0+0/2',
      '0+0/2 A',
      '0+1/2',
      '0+1/2 A',
      '1+1/2',
    ]);
  }));

it('keeps each report as it was, however late it is read', async () => {
  const reports = await firstValueFrom(
    from([events.A, events.B, events.f, events.A]).pipe(progress(), toArray()),
  );
  expect(reports.map(({ running }) => running)).toEqual([['A'], ['A', 'B'], ['B'], ['B', 'A']]);
});

describe('a task inside a task', () => {
  async function reportsOf(run, options?) {
    const { events } = await ran(run, options);
    return firstValueFrom(from(events).pipe(progress(), brief, toArray()));
  }
  const fail = () => Promise.reject(new Error('no'));

  it.each([
    ['a phase', ({ phase }, inner) => phase('P', inner)],
    ['a task', ({ task }, inner) => task('middle', inner)],
    [
      'many of both',
      ({ phase, task }, inner) => phase('P', () => phase('Q', () => task('m', () => phase('R', inner)))),
    ],
  ])('does not count with %s between them', async (_, between) => {
    const reports = await reportsOf(async (context) => {
      await context.task('A', () => between(context, () => context.task('inner', () => 1)));
      await context.phase('Later', () => context.task('B', () => 1));
    });
    expect(reports).toEqual(['0+0/1 A', '1+0/1', '1+0/2 B', '2+0/2']);
  });

  it('does not count when a runner starts it', async () => {
    const runner = () => of(reply('')).pipe(task('inner'));
    const reports = await reportsOf(({ agents }) => task('A', () => agents.echo.ask('')), { runner });
    expect(reports).toEqual(['0+0/1 A', '1+0/1']);
  });

  it('is not taken for the retry of a failed task with its id', async () => {
    const reports = await reportsOf(async () => {
      await task('lint', fail).catch(() => {});
      await task('B', () => task('lint', () => 1));
    });
    expect(reports).toEqual(['0+0/1 lint', '0+1/1', '0+1/2 B', '1+1/2']);
  });

  it('counts when it is planned, and once when it is retried', async () => {
    const inner = (topic, spanId) => event(topic, { id: 'B', spanId, parentSpanId: '5' });
    const source = [
      events.p,
      events.A,
      event('phase:start', { spanId: '5', parentSpanId: '1' }),
      inner('task:start', '6'),
      inner('task:failed', '6'),
      inner('task:start', '7'),
      inner('task:complete', '7'),
    ];
    const reports = await firstValueFrom(from(source).pipe(progress(), brief, toArray()));
    expect(reports.slice(2)).toEqual(['0+0/2 A,B', '0+1/2 A', '0+0/2 A,B', '1+0/2 A']);
  });

  it.each([
    ['phase:start', 'phase:complete'],
    ['phase:start', 'phase:failed'],
    ['task:start', 'task:complete'],
    ['task:start', 'task:failed'],
    ['agent:session_start', 'agent:session_end'],
  ])('forgets a span between them from %s at %s, so that memory does not grow', async (start, end) => {
    const span = { id: 'middle', spanId: '5', parentSpanId: '1' };
    const late = event('task:start', { id: 'late', spanId: '6', parentSpanId: '5' });
    const source = [events.A, event(start, span), event(end, span), late];
    const reports = await firstValueFrom(from(source).pipe(progress(), brief, toArray()));
    expect(reports).toEqual(['0+0/1 A', '0+0/2 A,late']);
  });
});
