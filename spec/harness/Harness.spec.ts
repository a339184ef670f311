import { CodingAgent, defineHarness, HarnessError } from '@openharness/sdk';
import * as rx from 'rxjs';
import { marbles, streamOf } from '../operators/marbles';
import { aborted, harnessOf, line, muteErrors, outcomeOf, ran, reply, turn } from './runs';
import { countArrayWork } from '../support/countArrayWork';

const failure = new Error('no');
const fail = () => {
  throw failure;
};
const everything = ({ phase, task, step, emit }) =>
  phase('P', () => task('T', () => (step({ step: 'S' }), emit('narrative', { text: 'Hello.' }), fail())));

describe('on', () => {
  it('gives each handler only the events that it selects', async () => {
    const heard = { phase: [], step: [], narrative: [], error: [], 'task:failed': [] };
    const harness = harnessOf(everything);
    for (const selector in heard)
      expect(harness.on(selector, (e) => heard[selector].push(line(e)))).toBe(harness);
    await outcomeOf(harness);
    expect(heard).toEqual({
      phase: ['phase:start P', 'phase:failed P'],
      step: ['step S'],
      narrative: ['agent:narrative'],
      error: ['harness:error'],
      'task:failed': ['task:failed T'],
    });
  });

  it.each([() => 1, fail])('unsubscribes every handler when the run ends', async (run) => {
    const subscribe = jest.spyOn(rx.Observable.prototype, 'subscribe');
    const harness = harnessOf(run).on('*', rx.noop).on('task', rx.noop);
    const subscriptions = subscribe.mock.results.map(({ value }) => value);
    const open = () => subscriptions.filter(({ closed }) => !closed);
    expect(open().length).toBeGreaterThanOrEqual(2);
    await outcomeOf(harness);
    expect(open()).toEqual([]);
  });

  it('logs a handler that throws, goes on calling it, and leaves RxJS nothing to rethrow', async () => {
    jest.useFakeTimers();
    const logged = muteErrors();
    expect(
      (
        await harnessOf(() => 'fine')
          .on('*', fail)
          .run()
      ).result,
    ).toBe('fine');
    expect(logged.mock.calls).toEqual(Array(2).fill([expect.stringContaining('handler failed'), failure]));
    expect(jest.getTimerCount()).toBe(0);
  });
});

describe('the events option', () => {
  it('attaches its handlers', async () => {
    const handler = jest.fn();
    const events = {
      onNarrative: handler,
      onPhase: handler,
      onTask: handler,
      onStep: handler,
      onError: handler,
    };
    const outcome = await ran(everything, { events });
    expect(handler.mock.calls.flat()).toEqual(outcome.events.slice(1));
  });

  it.each([
    [{ events: { onNarrative: true } }, ['Coder', 'agent:narrative']],
    [{ events: { onNarrative: false } }, ['Coder']],
    [{ narrator: 'off' }, ['Coder']],
    [{ narrator: 'model' }, ['Coder', 'Narrator', 'agent:narrative']],
  ])('narrates or not, given %j', async (options, expected) => {
    const seen = new Set();
    const runner = ({ agent }) => (
      seen.add(agent),
      rx.of({ kind: 'text', text: 'Working.' }, reply('I did it.'))
    );
    const workflow = defineHarness({
      agents: { coder: CodingAgent },
      runner,
      run: ({ agents }) => agents.coder.execute('x'),
    });
    await workflow
      .create(undefined, options)
      .on('narrative', ({ topic }) => seen.add(topic))
      .run();
    expect([...seen]).toEqual(expected);
  });
});

describe('run', () => {
  it('works once', async () => {
    const harness = harnessOf(turn);
    const [first, second] = await Promise.allSettled([harness.run(), harness.run()]);
    expect([first.status, second.reason.code]).toEqual(['fulfilled', 'INVALID_USAGE']);
  });

  it.each([
    [failure, 'WORKFLOW_FAILED', 'no'],
    [new HarnessError('AGENT_LOGIN', 'Log in.'), 'AGENT_LOGIN', 'Log in.'],
    [{ status: 500 }, 'WORKFLOW_FAILED', '{ status: 500 }'],
    [undefined, 'WORKFLOW_FAILED', 'undefined'],
  ])('rejects with the very %p that was thrown, while events$ completes', async (thrown, code, message) => {
    const harness = harnessOf(() => Promise.reject(thrown));
    const last = rx.lastValueFrom(harness.events$);
    await expect(harness.run()).rejects.toBe(thrown);
    expect(await last).toMatchObject({ type: 'error', topic: 'harness:error', code, message });
  });

  it.each([
    [true, [0, 1, 2, 3]],
    [false, []],
    [0, []],
    [2, [2, 3]],
    [Infinity, [0, 1, 2, 3]],
  ])('keeps what history: %p asks for', async (history, kept) => {
    const { events } = await harnessOf(({ task }) => task('T', rx.noop), { history }).run();
    expect(events.map(({ seq }) => seq)).toEqual(kept);
  });

  it('measures its duration', async () => {
    jest.useFakeTimers();
    const running = harnessOf(() => rx.timer(1500)).run();
    await jest.runAllTimersAsync();
    expect((await running).duration).toBe(1500);
  });
});

describe('abort', () => {
  it('stops the agent, closes from the inside out, and aborts every signal', async () => {
    const signals = [];
    const stopped = jest.fn();
    const harness = harnessOf(
      ({ agents, phase, task, signal }) =>
        phase('P', () => task('T', (own) => (signals.push(signal, own.signal), agents.echo.ask('hi')))),
      { runner: ({ signal }) => (signals.push(signal), rx.NEVER.pipe(rx.finalize(stopped))) },
    );
    const outcome = outcomeOf(harness);
    harness.abort(failure);
    const { error, lines, events } = await outcome;
    expect(error).toBe(failure);
    expect(lines.slice(3)).toEqual([
      'agent:session_end cancelled',
      'task:failed T cancelled',
      'phase:failed P cancelled',
    ]);
    expect(events.at(-1).code).toBe('ABORTED');
    expect(signals.map(({ reason }) => reason)).toEqual([failure, failure, failure]);
    expect(stopped).toHaveBeenCalledTimes(1);
  });

  it.each([
    [undefined, 'The work was aborted.'],
    ['out of time', 'The work was aborted: out of time'],
  ])('makes an error of the reason %p, by method or by signal', async (reason, message) => {
    const controller = new AbortController();
    const wait = ({ signal }) => aborted(signal);
    const harness = harnessOf(wait);
    const outcomes = [outcomeOf(harness), ran(wait, { signal: controller.signal })];
    harness.abort(reason);
    controller.abort(reason);
    for (const { error } of await Promise.all(outcomes))
      expect(error).toMatchObject({ code: 'ABORTED', message });
  });

  it('before run() keeps the workflow from starting', async () => {
    const run = jest.fn();
    const harness = harnessOf(run);
    harness.abort();
    for (const outcome of [outcomeOf(harness), ran(run, { signal: AbortSignal.abort() })]) {
      expect((await outcome).error.code).toBe('ABORTED');
    }
    expect(run).not.toHaveBeenCalled();
  });

  it('from the handler of a start keeps that work from starting', async () => {
    const body = jest.fn();
    const harness = harnessOf(({ task }) => task('T', body)).on('task:start', () => harness.abort());
    expect((await outcomeOf(harness)).lines).toEqual(['task:start T', 'task:failed T cancelled']);
    expect(body).not.toHaveBeenCalled();
  });
});

describe('pipeTo', () => {
  it.each([
    ['an Observable', (save) => (events$) => events$.pipe(rx.concatMap(save))],
    [
      'a promise',
      (save) => async (events$) => {
        for (const event of await rx.lastValueFrom(events$.pipe(rx.toArray()))) await save(event);
      },
    ],
    ['an Observer', (save) => ({ next: save })],
  ])('waits for a sink that is %s, even when the run fails', async (_, sinkOf) => {
    const saved = [];
    const save = (event) => turn().then(() => saved.push(event));
    const { events } = await outcomeOf(harnessOf(everything).pipeTo(sinkOf(save)));
    expect(saved).toEqual(events);
  });

  it('feeds a Subject, and a sink that subscribes for itself', async () => {
    const logged = muteErrors();
    const subject = new rx.Subject();
    const count = rx.lastValueFrom(subject.pipe(rx.count()));
    const heard = jest.fn();
    await harnessOf(rx.noop)
      .pipeTo(subject)
      .pipeTo((events$) => events$.subscribe(heard))
      .pipeTo((events$) => void events$.subscribe(heard))
      .run();
    expect([await count, heard.mock.calls.length, logged.mock.calls]).toEqual([2, 4, []]);
  });

  it.each([fail, (events$) => events$.pipe(rx.map(fail)), async () => fail(), { complete: fail }])(
    'logs a sink that fails, and the run goes on',
    async (sink) => {
      const logged = muteErrors();
      expect(
        (
          await harnessOf(() => 'fine')
            .pipeTo(sink)
            .run()
        ).result,
      ).toBe('fine');
      expect(logged.mock.calls).toEqual([[expect.stringContaining('sink failed'), failure]]);
    },
  );
});

describe('stream', () => {
  it('starts a new run for each subscription, and none before', () => {
    const run = jest.fn();
    const last$ = streamOf(run).pipe(rx.last());
    expect(run).not.toHaveBeenCalled();
    const runIds = new Set();
    rx.concat(last$, last$).subscribe(({ metadata }) => runIds.add(metadata.runId));
    expect(runIds.size).toBe(2);
  });

  it('errors after the last event of a failed run', () =>
    marbles(({ cold, expectObservable }) => {
      const source = cold('---#   ', {}, failure);
      const events = '     s--(e#)';
      const topics$ = streamOf(() => source).pipe(rx.map(({ topic }) => topic));
      expectObservable(topics$).toBe(events, { s: 'harness:start', e: 'harness:error' }, failure);
    }));

  it('does not start the workflow for a subscriber that leaves at the first event', () => {
    const run = jest.fn();
    streamOf(run).pipe(rx.take(1)).subscribe();
    expect(run).not.toHaveBeenCalled();
  });

  it('touches no promise, so the stock scheduler tests it, narration and timestamps included', () =>
    marbles(({ cold, expectObservable }) => {
      const workflow = defineHarness({
        agents: { coder: CodingAgent },
        runner: () => cold('10s (r|)', { r: reply('Done.') }),
        run: ({ agents, phase, task }, ids) =>
          rx.from(ids).pipe(
            rx.concatMap((id) => agents.coder.execute$(id).pipe(task(id))),
            phase('P'),
          ),
      });
      const times$ = workflow.stream(['a', 'b']).pipe(
        rx.filter(({ type }) => type === 'narrative'),
        rx.map(({ timestamp }) => timestamp.getTime()),
      );
      expectObservable(times$).toBe('10s a 9999ms (b|)', { a: 10_000, b: 20_000 });
    }));
});

describe('an async Observer', () => {
  it('is called one method at a time, so that it completes after its last write', async () => {
    const done = [];
    const next = async ({ seq }) => {
      if (seq === 0) await turn();
      done.push(seq);
    };
    await harnessOf(rx.noop)
      .pipeTo({ next, complete: () => done.push('closed') })
      .run();
    expect(done).toEqual([0, 1, 'closed']);
  });

  it('takes many events that have queued behind one promise', async () => {
    const next = jest.fn().mockImplementationOnce(turn);
    await harnessOf(({ emit }) => rx.range(0, 20_000).pipe(rx.tap(() => emit('tick'))))
      .pipeTo({ next })
      .run();
    expect(next).toHaveBeenCalledTimes(20_002);
  });

  it('does not move its backlog for each event that it takes', async () => {
    const harness = harnessOf(({ emit }) => rx.range(0, 1000).pipe(rx.tap(() => emit('tick'))));
    expect(await countArrayWork(() => harness.pipeTo({ next: turn }).run())).toBeLessThan(10_000);
  });
});

describe('an attachment that would hear nothing', () => {
  it.each([
    ['a path as a sink', (harness) => harness.pipeTo('run.jsonl'), 'jsonlSink'],
    ['a Node stream as a sink', (harness) => harness.pipeTo(process.stdout), 'jsonlSink'],
    ['a handler with no selector', (harness) => harness.on(rx.noop), 'a selector and a function'],
    ['an array as a selector', (harness) => harness.on(['task', 'phase'], rx.noop), 'one string'],
  ])('is refused: %s', (_, attach, text) => {
    expect(() => attach(harnessOf(rx.noop))).toThrow(text);
  });

  it('is logged with its remedy: a sink factory that was not called', async () => {
    const logged = muteErrors();
    await harnessOf(rx.noop)
      .pipeTo(() => rx.identity)
      .run();
    expect(logged.mock.calls[0][1].message).toContain('Call it first');
  });
});
