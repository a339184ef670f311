import { usage } from '@openharness/sdk';
import { event } from './events';
import { marbles } from './marbles';

const used = { inputTokens: 10, outputTokens: 1, costUsd: 0.1 };
const tally = (times, calls = times) => ({
  inputTokens: 10 * times,
  outputTokens: times,
  costUsd: times / 10,
  calls,
});
const events = {
  a: event('agent:session_end', { agent: 'Coder', taskId: 'T1', usage: used }),
  n: event('agent:session_end', { agent: 'Narrator', taskId: 'T1', usage: used }),
  b: event('agent:session_end', { agent: 'Coder', taskId: '__proto__', usage: used }),
  o: event('agent:session_end', { agent: 'Planner' }),
  t: event('agent:text', { taskId: 'T1' }),
};

// The scheduler compares at the end, so this also holds that a report does not change afterwards.
it('keeps running totals, in which narration is cost but no call', () =>
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const source = cold('-t-a-n-b-o-a-|', events);
    const expected = '   ---a-n-b-o-   ';
    const subs = '       ^---------!   ';
    const both = { T1: tally(2, 1), ['__proto__']: tally(1) };
    expectObservable(source.pipe(usage()), subs).toBe(expected, {
      a: { total: tally(1), tasks: { T1: tally(1) } },
      n: { total: tally(2, 1), tasks: { T1: tally(2, 1) } },
      b: { total: tally(3, 2), tasks: both },
      o: { total: tally(3, 3), tasks: both },
    });
    expectSubscriptions(source.subscriptions).toBe(subs);
  }));
