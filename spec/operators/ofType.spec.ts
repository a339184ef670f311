import { ofType } from '@openharness/sdk';
import { marbles } from './marbles';

const events = {
  s: { type: 'task', topic: 'task:start' },
  f: { type: 'task', topic: 'task:failed' },
  t: { type: 'agent', topic: 'agent:text' },
  n: { type: 'narrative', topic: 'agent:narrative' },
  u: { type: 'tasks', topic: 'tasks' },
};

describe('ofType', () => {
  const source = '-s-t-n-f-u-|';
  const subs = '  ^----------!';

  it.each([
    ['-s-----f---|', ['task']],
    ['-------f---|', ['task:failed']],
    ['-s-----f---|', ['task:*']],
    ['---t-------|', ['agent']],
    ['---t-n-----|', ['agent:*']],
    ['---------u-|', ['tasks']],
    ['-s-t-n-f-u-|', ['*']],
    ['-----------|', ['phase']],
    ['-s---n-f---|', ['task', 'task:start', 'narrative']],
  ])('gives %s for %j', (expected, selectors) =>
    marbles(({ hot, expectObservable, expectSubscriptions }) => {
      const events$ = hot(source, events);
      expectObservable(events$.pipe(ofType(...selectors))).toBe(expected, events);
      expectSubscriptions(events$.subscriptions).toBe(subs);
    }),
  );

  it('passes on an error, and an early unsubscription', () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const events$ = cold('-s-t-f-#', events);
      const whole = '       -s---f-#';
      const wholeSubs = '   ^------!';
      const cut = '         -s---   ';
      const cutSubs = '     ^---!   ';

      expectObservable(events$.pipe(ofType('task'))).toBe(whole, events);
      expectObservable(events$.pipe(ofType('task')), cutSubs).toBe(cut, events);
      expectSubscriptions(events$.subscriptions).toBe([wholeSubs, cutSubs]);
    }));
});
