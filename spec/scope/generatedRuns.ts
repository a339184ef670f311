import { AsyncResource } from 'node:async_hooks';
import { getEventListeners } from 'node:events';
import { CodingAgent, defineHarness } from '@openharness/sdk';
import fc from 'fast-check';
import * as rx from 'rxjs';
import { reply } from '../harness/runs';

const ms = fc.integer({ min: 0, max: 6 });
const of = (...kinds) => fc.constantFrom(...kinds);

const { work } = fc.letrec((tie) => {
  const leaf = fc.oneof(
    { weight: 5, arbitrary: fc.record({ is: of('call$', 'call', 'failingCall', 'wait', 'values'), ms }) },
    {
      weight: 2,
      arbitrary: fc.record({ is: of('value', 'empty', 'emit', 'emit', 'fail', 'fail', 'abort') }),
    },
  );
  const inner = tie('work');
  return {
    work: fc.oneof(
      { maxDepth: 5, depthSize: 'large' },
      leaf,
      fc.record({
        is: of('operator', 'promise', 'generator', 'returned'),
        as: of('phase', 'task'),
        ms,
        inner,
      }),
      fc.record({
        is: of('first', 'timeout', 'retry', 'rescue', 'detach', 'abortAfter', 'abortOnValue'),
        ms,
        inner,
      }),
      fc.record({
        is: of('concat', 'merge', 'race', 'promiseRace', 'promiseAll'),
        all: fc.array(inner, { minLength: 2, maxLength: 3 }),
      }),
    ),
  };
});

/** A workflow, what its handlers do at which event, and when it is aborted from outside. */
export const plans = fc.record({
  work,
  reactions: fc.array(fc.record({ at: fc.nat(20), does: of('emit', 'emit', 'task', 'call', 'abort') }), {
    maxLength: 3,
  }),
  abortAt: fc.option(fc.integer({ min: -1, max: 12 }), { freq: 2, nil: undefined }),
});

// A fake timer would lose the scope that a real one keeps.
const sleep = (ms) => new Promise((resolve) => setTimeout(AsyncResource.bind(resolve), ms));
const last = (work$) => rx.lastValueFrom(work$, { defaultValue: undefined });

function build(node, context) {
  const { agents, state, task, emit } = context;
  const inner = () => build(node.inner, context);
  const all = () => node.all.map((each) => build(each, context));
  const scope = context[node.as];
  const name = `n${state.nodes++}`;
  const body = async ({ signal }) => {
    state.bodies++;
    try {
      signal.addEventListener('abort', () => emit('noticed'));
      return await last(inner());
    } finally {
      if (node.ms % 2) await sleep(node.ms);
      state.bodies--;
    }
  };
  const forms = {
    value: () => rx.of(1),
    empty: () => rx.EMPTY,
    emit: () => rx.of(emit('note')),
    fail: () => rx.throwError(() => state.failure),
    abort: () => rx.of(state.abort()),
    wait: () => rx.timer(node.ms).pipe(task(name)),
    values: () => rx.interval(node.ms).pipe(rx.take(3), task(name)),
    call$: () => agents.coder.execute$(`takes ${node.ms}`),
    call: () => agents.coder.execute(`takes ${node.ms}`),
    failingCall: () => agents.coder.execute$(`fails ${node.ms}`),
    operator: () => inner().pipe(scope(name)),
    promise: () => scope(name, body),
    returned: () => scope(name, inner),
    generator: () =>
      scope(name, async function* (given) {
        yield { step: 'before' };
        yield { step: 'after', output: await body(given) };
      }),
    first: () => inner().pipe(rx.take(1)),
    timeout: () => inner().pipe(rx.timeout(node.ms)),
    retry: () => inner().pipe(rx.retry(1)),
    rescue: () => inner().pipe(rx.catchError(() => rx.of('rescued'))),
    detach: () => rx.of(void task(name, body)),
    abortAfter: () => inner().pipe(rx.finalize(state.abort)),
    abortOnValue: () => inner().pipe(rx.tap(state.abort)),
    concat: () => rx.concat(...all()),
    merge: () => rx.merge(...all(), 2),
    race: () => rx.race(all()),
    promiseRace: () => Promise.race(all().map(last)),
    promiseAll: () => Promise.all(all().map(last)),
  };
  return rx.defer(forms[node.is]);
}

const Generated = defineHarness({
  agents: { coder: CodingAgent },
  state: () => ({ nodes: 0, bodies: 0, calls: 0, failure: new Error('planned') }),
  run(context, work) {
    context.state.context = context;
    return build(work, context).pipe(rx.tap({ error: (error) => (context.state.thrown = error) }));
  },
});

const runnerFor = (state) => (request) =>
  rx.defer(() => {
    const [how, ms] = request.input.split(' ');
    state.calls++;
    const end$ = how === 'fails' ? rx.throwError(() => state.failure) : rx.of(reply('Done.'));
    return (Number(ms) ? rx.timer(Number(ms)) : rx.of(0)).pipe(
      rx.concatMap(() => end$),
      rx.startWith({ kind: 'tool_call', id: '1', name: 'Read', input: { file_path: 'a.ts' } }),
      rx.finalize(() => state.calls--),
    );
  });

/** Starts a plan under fake timers. What it leaves behind is noted at the moment that `run()` settles. */
export function start({ work, reactions, abortAt }, attach = (_harness) => {}) {
  const { signal } = new AbortController();
  const harness = Generated.create(work, { signal, runner: (request) => runnerFor(harness.state)(request) });
  const { state } = harness;
  const run = { state, reason: new Error('stop'), first: [], second: [], sunk: [] };
  state.abort = () => harness.abort(run.reason);

  const acts = {
    emit: () => state.context?.emit('reaction'),
    task: () => void state.context?.task('reaction', () => sleep(2)),
    call: () => void state.context?.agents.coder.execute('takes 2'),
    abort: state.abort,
  };
  harness.on('*', (event) => run.first.push(event));
  attach(harness);
  for (const { at, does } of reactions) harness.on('*', ({ seq }) => seq === at && acts[does]());
  harness.events$.subscribe((event) => run.second.push(event));
  harness.pipeTo((events$) =>
    events$.pipe(
      rx.toArray(),
      rx.delay(1),
      rx.tap((all) => (run.sunk = all)),
    ),
  );

  if (abortAt < 0) state.abort();
  const timer = abortAt >= 0 ? setTimeout(state.abort, abortAt) : undefined;
  const settle = (ending) => {
    clearTimeout(timer);
    const { bodies, calls } = state;
    const listeners = getEventListeners(signal, 'abort').length;
    Object.assign(run, ending, { left: { bodies, calls, listeners, timers: jest.getTimerCount() } });
    run.sunkInTime = run.sunk.length;
  };
  harness.run().then(
    (result) => settle({ result }),
    (error) => settle({ error }),
  );
  return run;
}

/** Runs the clock out. */
export async function finish(...runs) {
  await jest.runAllTimersAsync();
  for (const run of runs) if (!run.left) throw new Error('run() never settled.');
  return runs;
}
