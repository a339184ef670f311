import { progress } from '@openharness/sdk';
import { firstValueFrom, from, map, toArray } from 'rxjs';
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
