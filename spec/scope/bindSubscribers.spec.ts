import { Agent, check, defineHarness, remember, task as anyRunsTask } from '@openharness/sdk';
import { EventEmitter } from 'node:events';
import { realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import * as rx from 'rxjs';
import {
  callsIn,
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

const callIdsIn = (events) => withTopic(events, 'agent:session_start').map(({ callId }) => callId);

describe('work that is triggered from elsewhere', () => {
  const asking = (x$, ask$) => x$.pipe(rx.concatMap(ask$));
  const shapes = {
    'behind share()': (x$, echo) => asking(x$, (x) => echo.ask$(x)).pipe(rx.share()),
    'behind shareReplay()': (x$, echo) => asking(x$, (x) => echo.ask$(x)).pipe(rx.shareReplay(1)),
    'behind connect()': (x$, echo) => asking(x$, (x) => echo.ask$(x)).pipe(rx.connect((shared$) => shared$)),
    'by a promise method': (x$, echo) => asking(x$, (x) => echo.ask(x)),
    'by a plain subscriber': (x$, echo) => new Promise((done) => x$.subscribe((x) => done(echo.ask(x)))),
    'on completion': (x$, echo) =>
      new Promise((done) => x$.subscribe({ complete: () => done(echo.ask('hi')) })),
    'on an error': (x$, echo) =>
      x$.pipe(
        rx.mergeMap(() => rx.throwError(() => new Error('no'))),
        rx.catchError(() => echo.ask('hi')),
      ),
    'after firstValueFrom': (x$, echo) => rx.firstValueFrom(asking(x$, (x) => echo.ask(x))),
  };

  describe.each(Object.entries(shapes))('a call %s', (_, shape) => {
    it.each(['outside', 'another task', 'a handler', 'another run'])(
      'keeps its task when %s fires',
      async (who) => {
        const emitter = new EventEmitter();
        const subject = new rx.Subject();
        const x$ = (who === 'outside' ? subject : rx.fromEvent(emitter, 'x')).pipe(rx.take(1));
        const fire = () => void (subject.next('hi'), emitter.emit('x', 'hi'));
        const runner = jest.fn(echoRunner);
        const harness = harnessOf(
          ({ agents, task }) =>
            Promise.all([
              task('T', () => shape(x$, agents.echo), { cwd: tmpdir() }),
              task('Other', () => who === 'another task' && fire()),
            ]),
          { runner },
        );
        if (who === 'a handler') harness.on('task:start', ({ id }) => id === 'Other' && fire());
        const outcome = outcomeOf(harness);
        if (who === 'outside') fire();
        if (who === 'another run') await ran(({ task }) => task('Foreign', fire));

        expect((await outcome).result[0]).toBe('hi');
        expect(runner.mock.calls).toMatchObject([[{ taskId: 'T', callId: 'T/Echo', cwd: tmpdir() }]]);
      },
    );
  });

  it('keeps the task of an event, a memo, a check and an inner task', async () => {
    const x$ = new rx.Subject();
    const outcome = ran(({ task, emit }) =>
      x$.pipe(
        rx.take(1),
        rx.tap(() => emit('note')),
        rx.concatMap(() =>
          Promise.all([check('pwd -P'), remember('m', () => 1), anyRunsTask('Inner', () => {})]),
        ),
        task('T', { cwd: tmpdir() }),
      ),
    );
    x$.next(1);
    const { events, result } = await outcome;
    for (const topic of ['note', 'harness:memo', 'validation:start'])
      expect(withTopic(events, topic)[0].metadata.taskId).toBe('T');
    expect(result[0].output.trim()).toBe(realpathSync(tmpdir()));
    expect(parentsIn(events)).toEqual({ T: 'run', Inner: 'T' });
  });

  it("keeps its task when the source is the run's own events", async () => {
    const harness = harnessOf(({ agents, task }) =>
      Promise.all([
        task('T', () =>
          harness.events$.pipe(
            rx.first(({ id }) => id === 'Other'),
            rx.concatMap(() => agents.echo.ask('hi')),
          ),
        ),
        task('Other', turn),
      ]),
    );
    expect(callsIn((await outcomeOf(harness)).events)).toEqual(['hi@T']);
  });

  it.each([
    ['timer', (work) => rx.timer(3).pipe(rx.tap(work))],
    ['debounceTime', (work) => rx.NEVER.pipe(rx.startWith(0), rx.debounceTime(3), rx.tap(work), rx.take(1))],
    ['subscribeOn', (work) => rx.defer(() => rx.of(work())).pipe(rx.subscribeOn(rx.asyncScheduler, 3))],
  ])('keeps its task behind %s in virtual time', (_, later) =>
    marbles(({ expectObservable }) => {
      const notes$ = streamOf(({ task, emit }) => later(() => emit('note')).pipe(rx.share(), task('T'))).pipe(
        rx.filter(({ topic }) => topic === 'note'),
        rx.map(({ metadata }) => metadata.taskId),
      );
      expectObservable(notes$).toBe('---(T|)');
    }),
  );

  it('is cancelled with its task', async () => {
    const x$ = new rx.Subject();
    const { lines } = await ran(
      ({ agents, task }) => {
        const work$ = x$.pipe(
          rx.mergeMap(() => agents.echo.ask('hangs')),
          task('T'),
          rx.takeUntil(rx.defer(turn)),
        );
        return rx.merge(
          work$,
          rx.defer(() => rx.of(x$.next(1))),
        );
      },
      { runner: () => rx.NEVER },
    );
    expect(lines.slice(2)).toEqual(['agent:session_end cancelled', 'task:failed T cancelled']);
  });

  it.each([
    ['a subscriber', (calls$) => calls$],
    ['shareReplay()', (calls$) => calls$.pipe(rx.shareReplay(1), rx.takeUntil(rx.of(0).pipe(rx.delay(0))))],
  ])('is refused when a failed task left %s behind', async (_, leave) => {
    const x$ = new rx.Subject();
    const errors = [];
    const { events } = await ran(async ({ agents, task }) => {
      const calls$ = x$.pipe(
        rx.concatMap((x) => agents.echo.ask$(x)),
        rx.tap({ error: ({ code }) => errors.push(code) }),
      );
      const failing = task('T', async () => {
        leave(calls$).subscribe({ error: rx.noop });
        await rx.firstValueFrom(rx.timer(0));
        throw new Error('no');
      });
      await failing.catch(() => x$.next('late'));
    });
    expect([callsIn(events), errors]).toEqual([[], ['CANCELLED']]);
  });
});

describe('a source that two tasks share', () => {
  it.each([
    ['has completed', () => rx.take(1)],
    ['is cancelled', (stop$) => (source$) => source$.pipe(rx.mergeWith(stop$), rx.ignoreElements())],
  ])('goes on in the scope around them once the first %s', async (_, ending) => {
    const [x$, stop$] = [new rx.Subject(), new rx.Subject()];
    const outcome = ran(({ agents, phase, task }) => {
      const replies$ = x$.pipe(
        rx.concatMap((x) => agents.echo.ask$(x)),
        rx.share(),
      );
      return rx
        .merge(
          replies$.pipe(ending(stop$), task('A'), rx.takeUntil(stop$)),
          replies$.pipe(rx.take(2), rx.toArray(), task('B')),
        )
        .pipe(phase('P'));
    });
    x$.next('one');
    stop$.next(0);
    x$.next('two');
    const { result, events } = await outcome;
    expect(result).toEqual(['one', 'two']);
    expect(callIdsIn(events)).toEqual(['P/A/Echo', 'P/Echo']);
  });
});

describe('what is not bound', () => {
  it('leaves the subscribers of a pipeline from outside the run as they are', async () => {
    const subscribers = [];
    const spy$ = new rx.Observable((subscriber) => void subscribers.push(subscriber));
    const harness = harnessOf(({ task }) => task('T', () => {}));
    const subscription = harness.events$.pipe(rx.mergeMap(() => spy$)).subscribe();
    await harness.run();
    subscription.unsubscribe();
    expect(subscribers.map((subscriber) => Object.hasOwn(subscriber, 'next'))).toEqual(Array(4).fill(false));
  });

  it('lets what an agent subscribed to in its constructor serve the task that triggers it', async () => {
    class Queued extends Agent {
      prompts$ = new rx.Subject<string>();
      subscription = this.prompts$.pipe(rx.concatMap((prompt) => this.ask$(prompt))).subscribe();
    }
    const workflow = defineHarness({
      agents: { queued: Queued },
      runner: () => rx.of(reply('')),
      run: ({ agents, task }) => task('T', () => agents.queued.prompts$.next('hi')),
    });
    expect(callsIn((await outcomeOf(workflow.create())).events)).toEqual(['hi@T']);
  });

  it('lets a pipeline that has no task work for the task that feeds it', async () => {
    const x$ = new rx.Subject<string>();
    const { events } = await ran(({ agents, emit, task }) => {
      x$.subscribe((x) => (emit('note'), agents.echo.ask(x)));
      return task('T', () => x$.next('hi'));
    });
    expect([callIdsIn(events), withTopic(events, 'note')[0].metadata.taskId]).toEqual([['T/Echo'], 'T']);
  });

  it('lets a subscription that outlives its run serve the next one', async () => {
    const ids$ = new rx.Subject<string>();
    await ran(() => void ids$.subscribe((id) => void anyRunsTask(id, () => {})));
    const { events } = await ran(({ task }) => task('T', () => ids$.next('Inner')));
    expect(parentsIn(events)).toEqual({ T: 'run', Inner: 'T' });
  });
});

it('holds for two copies of the package over one RxJS, with one run inside the other', async () => {
  let copy;
  jest.isolateModules(() => {
    jest.doMock('rxjs', () => rx);
    copy = require('@openharness/sdk');
  });
  const x$ = new rx.Subject();
  let inner;
  const outer = ran(({ task, emit }) =>
    task('Outer', async () => {
      const run = (context) =>
        x$.pipe(
          rx.take(1),
          rx.tap(() => (emit('note'), context.emit('note'))),
          copy.task('Inner'),
        );
      inner = await copy.defineHarness({ agents: {}, run }).create().run();
    }),
  );
  x$.next(1);
  const taskOfNote = ({ events }) => withTopic(events, 'note')[0].metadata.taskId;
  expect(copy.task).not.toBe(anyRunsTask);
  expect([taskOfNote(await outer), taskOfNote(inner)]).toEqual(['Outer', 'Inner']);
});
