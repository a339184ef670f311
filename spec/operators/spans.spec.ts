import { spans } from '@openharness/sdk';
import { map } from 'rxjs';
import { event } from './events';
import { marbles } from './marbles';

const call = { spanId: '3', parentSpanId: '2', taskId: 'T1' };
const brief = map(({ kind, name, duration, outcome }) => `${kind} ${name} ${duration} ${outcome}`);
const events = {
  P: event('phase:start', { spanId: '1', name: 'Build', at: 1 }),
  T: event('task:start', { spanId: '2', id: 'T1', taskId: 'T1', at: 2 }),
  C: event('agent:session_start', { ...call, agent: 'Coder', at: 3 }),
  U: event('agent:tool_call', { ...call, id: 'u', name: 'Read', at: 4 }),
  u: event('agent:tool_result', { ...call, id: 'u', isError: true, at: 5 }),
  c: event('agent:session_end', { ...call, at: 7 }),
  x: event('agent:session_end', { ...call, error: new Error('stopped'), cancelled: true, at: 5 }),
  t: event('task:complete', { spanId: '2', id: 'T1', at: 8 }),
  p: event('phase:failed', { spanId: '1', error: new Error('no'), at: 9 }),
  V: event('validation:start', { spanId: '4', command: 'make', at: 1 }),
  v: event('validation:complete', { spanId: '4', passed: false, at: 3 }),
};

it('gives each span when it ends, with its duration and outcome', () =>
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const source = cold('-PTCUu-ctp|', events);
    const expected = '   -----u-ctp|';
    const subs = '       ^---------!';
    expectObservable(source.pipe(spans(), brief)).toBe(expected, {
      u: 'tool Read 1 failed',
      c: 'call Coder 4 complete',
      t: 'task T1 6 complete',
      p: 'phase Build 8 failed',
    });
    expectSubscriptions(source.subscriptions).toBe(subs);
  }));

it('closes a tool use with its call, and what is still open with the stream', () =>
  marbles(({ cold, expectObservable }) => {
    const source = cold('--TCUx----|   ', events);
    const expected = '   -----(uc)-(t|)';
    expectObservable(source.pipe(spans(), brief)).toBe(expected, {
      u: 'tool Read 1 cancelled',
      c: 'call Coder 2 cancelled',
      t: 'task T1 3 unfinished',
    });
  }));

it('keeps the spans of each subscriber apart, and unsubscribes with it', () =>
  marbles(({ hot, expectObservable, expectSubscriptions }) => {
    const source = hot('-V-v--|', events);
    const early = '     ^---!  ';
    const late = '      --^--! ';
    const spans$ = source.pipe(spans(), brief);
    expectObservable(spans$, early).toBe('---v', { v: 'check make 2 failed' });
    expectObservable(spans$, late).toBe('-');
    expectSubscriptions(source.subscriptions).toBe([early, late]);
  }));

it('puts a tool use under its call', () =>
  marbles(({ cold, expectObservable }) => {
    const parents$ = cold('CUu', events).pipe(
      spans(),
      map(({ parentSpanId, taskId }) => [parentSpanId, taskId]),
    );
    expectObservable(parents$).toBe('--u', { u: ['3', 'T1'] });
  }));
