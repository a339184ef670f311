import { Agent, CodingAgent, defineHarness, inject, task as anyRunsTask } from '@openharness/sdk';
import { EventEmitter } from 'node:events';
import pLimit from 'p-limit';
import pRetry from 'p-retry';
import * as rx from 'rxjs';
import {
  callsIn,
  Echo,
  echoRunner,
  harnessOf,
  outcomeOf,
  parentsIn,
  ran,
  reply,
  turn,
  withTopic,
} from '../harness/runs';
import { marbles, streamOf } from '../operators/marbles';

const slowRunner = ({ prompt }) => rx.defer(turn).pipe(rx.map(() => reply(prompt)));
const ids = ['a', 'b', 'c', 'd'];

/** Fails the first call with each prompt. */
function flakyRunner() {
  const seen = new Set();
  return ({ prompt }) =>
    seen.has(prompt) ? rx.of(reply(prompt)) : (seen.add(prompt), rx.throwError(() => new Error('flaky')));
}

describe('attribution', () => {
  it('holds under p-retry', async () => {
    const { result, events } = await ran(
      ({ agents, task }) =>
        Promise.all(
          ['a', 'b'].map((id) => task(id, () => pRetry(() => agents.echo.ask(id), { minTimeout: 1 }))),
        ),
      { runner: flakyRunner() },
    );
    expect(result).toEqual(['a', 'b']);
    expect(callsIn(events).sort()).toEqual(['a@a', 'a@a', 'b@b', 'b@b']);
  });

  it.each([
    ['around', (limit, task, id, work) => limit(() => task(id, work))],
    ['inside', (limit, task, id, work) => task(id, () => limit(work))],
  ])('holds with p-limit %s the tasks', async (_, limited) => {
    const limit = pLimit(2);
    const { events } = await ran(
      ({ agents, phase, task }) =>
        phase('P', () => Promise.all(ids.map((id) => limited(limit, task, id, () => agents.echo.ask(id))))),
      { runner: slowRunner },
    );
    expect(callsIn(events)).toEqual(['a@a', 'b@b', 'c@c', 'd@d']);
    expect(parentsIn(events)).toEqual({ a: 'P', b: 'P', c: 'P', d: 'P' });
  });

  it('holds under Promise.race, whose loser ends with its task', async () => {
    const { lines, events } = await ran(
      async ({ agents, task }) => {
        await task('a', () => Promise.race([agents.echo.ask('hangs'), turn()]));
        await task('b', () => agents.echo.ask('next'));
      },
      { runner: (request) => (request.prompt === 'hangs' ? rx.NEVER : echoRunner(request)) },
    );
    expect(callsIn(events)).toEqual(['hangs@a', 'next@b']);
    expect(lines.slice(2, 5)).toEqual(['agent:session_end cancelled', 'task:complete a', 'task:start b']);
  });

  it.each([
    ['operators', (work$, id) => work$.pipe(anyRunsTask(id))],
    ['promises', (work$, id) => anyRunsTask(id, () => work$)],
    [
      'operators, then promises',
      (work$, id) => (id < 'c' ? work$.pipe(anyRunsTask(id)) : anyRunsTask(id, () => work$)),
    ],
  ])('makes siblings of the %s that mergeMap queues', async (_, asTask) => {
    const { events } = await ran(
      ({ agents, phase }) =>
        rx.from(ids).pipe(
          rx.mergeMap((id) => asTask(agents.echo.ask$(id), id), 2),
          phase('P'),
        ),
      { runner: slowRunner },
    );
    expect(parentsIn(events)).toEqual({ a: 'P', b: 'P', c: 'P', d: 'P' });
    expect(callsIn(events)).toEqual(['a@a', 'b@b', 'c@c', 'd@d']);
  });

  it('puts what follows the value or the error of a task outside that task', async () => {
    const { events } = await ran(({ task, phase }) =>
      rx
        .concat(
          rx.of(1),
          rx.throwError(() => new Error('no')),
        )
        .pipe(
          task('a'),
          rx.tap(() => task('onValue', () => {})),
          rx.catchError(() => task('onError', () => {})),
          phase('P'),
        ),
    );
    expect(parentsIn(events)).toEqual({ a: 'P', onValue: 'P', onError: 'P' });
  });

  it('holds for a delayed retry in virtual time', () =>
    marbles(({ expectObservable }) => {
      const run = ({ agents, task }) =>
        rx.merge(
          agents.echo.ask$('a').pipe(rx.retry({ delay: 6 }), task('A')),
          agents.echo.ask$('b').pipe(rx.retry({ delay: 8 }), task('B')),
        );
      const calls$ = streamOf(run, { runner: flakyRunner() }).pipe(
        rx.filter(({ topic }) => topic === 'agent:session_start'),
        rx.map(({ metadata }) => metadata.taskId),
      );
      expectObservable(calls$).toBe('(AB)--A-(B|)');
    }));

  it.each([
    ['no run', (fire) => fire()],
    ['another run', (fire) => ran(({ task }) => task('foreign', fire))],
  ])('falls back on the open phase when an emitter fires from %s', async (_, from) => {
    const trigger = new EventEmitter();
    const outcome = ran(({ agents, phase, task, emit }) =>
      phase(
        'P',
        () =>
          new Promise((done) =>
            trigger.once('go', () => {
              emit('note');
              done(task('T', () => agents.echo.ask('hi')));
            }),
          ),
      ),
    );
    const other = await from(() => trigger.emit('go'));
    const { events } = await outcome;
    expect(parentsIn(events)).toEqual({ T: 'P' });
    expect(withTopic(events, 'note')[0].metadata.phase).toBe('P');
    expect(other?.lines ?? []).not.toContain('task:start T');
  });

  it('falls back on the run when no phase is open', async () => {
    const trigger = new EventEmitter();
    const outcome = ran(({ phase, task }) =>
      rx.concat(
        rx.EMPTY.pipe(phase('Over')),
        new Promise((done) => trigger.once('go', () => done(task('T', () => {})))),
      ),
    );
    trigger.emit('go');
    expect(parentsIn((await outcome).events)).toEqual({ T: 'run' });
  });

  it('gives work that a finished task left on a timer to its parent', async () => {
    const { events } = await ran(({ phase, task }) =>
      phase(
        'P',
        () => new Promise((done) => task('a', () => void setImmediate(() => done(task('b', () => {}))))),
      ),
    );
    expect(parentsIn(events)).toEqual({ a: 'P', b: 'P' });
  });

  it('runs a generator in its own scope, whoever made it and whatever else runs', async () => {
    const { events } = await ran(({ agents, task }) => {
      async function* steps(id) {
        yield { step: id };
        await turn();
        yield { step: await agents.echo.ask(id) };
      }
      const [a, b] = [steps('a'), steps('b')];
      return Promise.all([task('a', () => a), task('b', () => b)]);
    });
    expect(callsIn(events)).toEqual(['a@a', 'b@b']);
    expect(withTopic(events, 'step').map(({ step, metadata }) => step + metadata.taskId)).toEqual([
      'aa',
      'bb',
      'aa',
      'bb',
    ]);
  });

  it('keeps the events of an agent apart from those of the agent that it calls', async () => {
    class Lead extends Agent {
      constructor(@inject(CodingAgent) readonly coder) {
        super();
      }
      execute = () =>
        Promise.all([this.ask('lead', { sessionId: 'outer' }), this.coder.execute('code', 'inner')]);
    }
    const workflow = defineHarness({
      agents: { lead: Lead },
      runner: slowRunner,
      run: ({ agents }) => agents.lead.execute(),
    });
    const ends = withTopic((await outcomeOf(workflow.create())).events, 'agent:session_end');
    expect(ends.map(({ source, metadata }) => `${source} ${metadata.sessionId}`)).toEqual([
      'Lead outer',
      'Coder inner',
    ]);
    expect(ends[0].metadata.spanId).not.toBe(ends[1].metadata.spanId);
  });

  it('keeps a run inside a task apart from the run around it', async () => {
    let inner;
    const outer = await ran(({ task, agents }) =>
      task('outer', async () => {
        inner = await outcomeOf(
          harnessOf((context) => anyRunsTask('inner', () => context.agents.echo.ask('in'))),
        );
        await agents.echo.ask('out');
      }),
    );
    expect([callsIn(outer.events), callsIn(inner.events)]).toEqual([['out@outer'], ['in@inner']]);
  });

  it('returns to the task around a stream when that stream delivers', async () => {
    const Inner = defineHarness({ agents: { echo: Echo }, run: ({ task }) => task('inner', turn) });
    const { events } = await ran(({ task, agents }) =>
      Inner.stream().pipe(
        rx.last(),
        rx.concatMap(() => agents.echo.ask('after')),
        task('outer'),
      ),
    );
    expect(callsIn(events)).toEqual(['after@outer']);
  });
});
