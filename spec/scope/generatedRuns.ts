import { AsyncResource } from 'node:async_hooks';
import { getEventListeners } from 'node:events';
import { askUser, askUser$, CodingAgent, defineHarness } from '@openharness/sdk';
import fc from 'fast-check';
import * as rx from 'rxjs';
import { reply } from '../harness/runs';

const of = (...kinds) => fc.constantFrom(...kinds);

const SCOPES = ['operator', 'promise', 'generator', 'returned'];
const QUESTIONS = ['question', 'question$', 'questionWithDefault', 'questionWithLimit'];

/** Trees of work, from these kinds of leaves, wrappers and combinations. */
const workOf = ({ ms, slow, instant = undefined, wrappers, combinations }) =>
  fc.letrec((tie) => ({
    work: fc.oneof(
      { maxDepth: 5, depthSize: 'large' },
      fc.oneof(
        { weight: 5, arbitrary: fc.record({ is: of(...slow), ms }) },
        { weight: 2, arbitrary: fc.record({ is: of(...QUESTIONS), ms }) },
        ...(instant ? [{ weight: 2, arbitrary: fc.record({ is: of(...instant) }) }] : []),
      ),
      fc.record({ is: of(...SCOPES), as: of('phase', 'task', 'task'), ms, inner: tie('work') }),
      fc.record({ is: of(...wrappers), ms, inner: tie('work') }),
      fc.record({ is: of(...combinations), all: fc.array(tie('work'), { minLength: 2, maxLength: 3 }) }),
    ),
  })).work;

/** Each is sent at a time, or by a handler of the event with that number. `pick` chooses its task or question. */
const commands = fc.array(
  fc.record({
    kind: of('answer', 'steer', 'cancel', 'pause', 'continue'),
    when: of('time', 'event'),
    at: fc.nat(10),
    pick: fc.nat(3),
  }),
  { maxLength: 8, size: 'max' },
);

/** A workflow, what its handlers do at which event, the commands that it gets, and when it is aborted from outside. */
export const plans = fc.record({
  work: workOf({
    ms: fc.integer({ min: 0, max: 6 }),
    slow: ['call$', 'call', 'failingCall', 'wait', 'values'],
    instant: ['value', 'empty', 'emit', 'emit', 'fail', 'fail', 'abort'],
    wrappers: ['first', 'timeout', 'retry', 'rescue', 'detach', 'abortAfter', 'abortOnValue'],
    combinations: ['concat', 'merge', 'race', 'promiseRace', 'promiseAll'],
  }),
  reactions: fc.array(fc.record({ at: fc.nat(20), does: of('emit', 'emit', 'task', 'call', 'abort') }), {
    maxLength: 3,
  }),
  commands,
  abortAt: fc.option(fc.integer({ min: -1, max: 12 }), { freq: 2, nil: undefined }),
});

/**
 * Plans whose order a recording holds: all their values come from steps that take time, no failure cuts a sibling short,
 * and they have no timer or abort of their own. Their calls change no files.
 */
export const replayablePlans = fc.record({
  work: workOf({
    // Never 0, and even, since a body with an odd number sleeps.
    ms: of(2, 4, 6),
    slow: ['read$', 'read$', 'read', 'failingRead'],
    wrappers: ['retry', 'rescue', 'gather'],
    combinations: ['concat', 'mergeSettled', 'promiseAllSettled'],
  }),
  commands,
});

// A fake timer would lose the scope that a real one keeps.
const sleep = (ms) => new Promise((resolve) => setTimeout(AsyncResource.bind(resolve), ms));
const last = (work$) => rx.lastValueFrom(work$, { defaultValue: undefined });
const rescue = rx.catchError(() => rx.of('rescued'));

function build(node, context) {
  const { agents, state, task, emit } = context;
  const inner = () => build(node.inner, context);
  const all = () => node.all.map((each) => build(each, context));
  const scope = context[node.as];
  const name = node.name ?? `n${state.nodes++}`;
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
    read$: () => agents.coder.ask$(`takes ${node.ms}`),
    read: () => agents.coder.ask(`takes ${node.ms}`),
    failingRead: () => agents.coder.ask$(`fails ${node.ms}`),
    question$: () => askUser$(`q${node.ms % 2}`, { text: 'Go on?' }),
    question: () => askUser(`q${node.ms % 2}`, { text: 'Go on?' }),
    questionWithDefault: () => askUser$('q', { text: 'Go on?', timeoutMs: node.ms, default: 'default' }),
    questionWithLimit: () => askUser$('q', { text: 'Go on?', timeoutMs: node.ms }),
    gather: () =>
      inner().pipe(
        rx.toArray(),
        rx.concatMap((values) => agents.coder.ask$(`takes ${node.ms} for ${values}`)),
      ),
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
    rescue: () => rescue(inner()),
    detach: () => rx.of(void task(name, body)),
    abortAfter: () => inner().pipe(rx.finalize(state.abort)),
    abortOnValue: () => inner().pipe(rx.tap(state.abort)),
    concat: () => rx.concat(...all()),
    merge: () => rx.merge(...all(), 2),
    mergeSettled: () => rx.merge(...all().map(rescue), 2),
    promiseAllSettled: () => Promise.all(all().map(rescue).map(last)),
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
    const [how, ms] = (request.input ?? request.prompt).split(' ');
    state.calls++;
    const end$ =
      how === 'fails' ? rx.throwError(() => state.failure) : rx.of(reply(`Did ${request.callId}.`));
    return (Number(ms) ? rx.timer(Number(ms)) : rx.of(0)).pipe(
      rx.concatMap(() => end$),
      rx.startWith({ kind: 'tool_call', id: '1', name: 'Read', input: { file_path: 'a.ts' } }),
      rx.finalize(() => state.calls--),
    );
  });

/** Sends the planned commands. It also answers each question and ends each pause in time, so that every run ends. */
const controlOf = (planned) => (events$) => {
  const tasks = ['unknown'];
  const questions = ['unknown'];
  const noted$ = events$.pipe(
    rx.tap(({ topic, id }) => ({ 'task:start': tasks, 'harness:question': questions })[topic]?.unshift(id)),
    rx.ignoreElements(),
  );
  const planned$ = rx.from(planned).pipe(
    rx.mergeMap(({ kind, when, at, pick }, index) =>
      (when === 'time' ? rx.timer(at) : events$.pipe(rx.filter(({ seq }) => seq === at))).pipe(
        rx.map(() => {
          const [taskId, id] = [tasks, questions].map((ids) => ids[pick % Math.max(ids.length - 1, 1)]);
          return { kind, taskId, id, text: `advice ${index}`, value: `answer ${index}` };
        }),
      ),
    ),
  );
  const overdue$ = events$.pipe(
    rx.mergeMap(({ topic, kind, key }) => {
      if (topic === 'harness:question') return [{ kind: 'answer', id: key, value: 'late' }];
      return kind === 'pause' ? [{ kind: 'continue' }] : [];
    }),
    // Longer than any time limit of a question.
    rx.delay(7),
  );
  return rx.merge(noted$, planned$, overdue$);
};

/** Names each node by its place in the tree, since a replay may reach the nodes in another order. */
const named = (node, name = 'n') => ({
  ...node,
  name,
  inner: node.inner && named(node.inner, `${name}0`),
  all: node.all?.map((each, index) => named(each, `${name}${index}`)),
});

/** A harness for one of the `replayablePlans`. */
export function createReplayable({ work, commands }, options) {
  const runner = (request) => runnerFor(harness.state)(request);
  const harness = Generated.create({ is: 'gather', ms: 0, inner: named(work) }, { runner, ...options });
  return options.mode === 'replay' ? harness : harness.control(controlOf(commands));
}

/** Starts a plan under fake timers. What it leaves behind is noted at the moment that `run()` settles. */
export function start({ work, reactions, commands, abortAt }, attach = (_harness) => {}) {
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
  harness.control(controlOf(commands));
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
