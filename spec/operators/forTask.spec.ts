import { forTask } from '@openharness/sdk';
import { event } from './events';
import { marbles } from './marbles';

const events = {
  a: event('task:start', { taskId: '2.1' }),
  b: event('task:start', { taskId: '2.10' }),
  t: event('agent:text', { taskId: '2.1' }),
  p: event('phase:start'),
};

it("keeps one task's events, and unsubscribes with its subscriber", () =>
  marbles(({ hot, expectObservable, expectSubscriptions }) => {
    const source = hot('-p-a-b-t-t-|', events);
    const expected = '  ---a---t-   ';
    const subs = '      ^-------!   ';
    expectObservable(source.pipe(forTask('2.1')), subs).toBe(expected, events);
    expectSubscriptions(source.subscriptions).toBe(subs);
  }));
