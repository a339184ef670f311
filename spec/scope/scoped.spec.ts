import { AsyncLocalStorage } from 'node:async_hooks';
import * as rx from 'rxjs';
import { scoped } from '../../src/scope/scoped';
import { aborted, harnessOf, muteErrors, outcomeOf, ran, turn } from '../harness/runs';

describe('a scope', () => {
  it('aborts its signal only after its children have closed, even if they read it', async () => {
    const seen = [];
    let context;
    const harness = harnessOf((given) => {
      context = given;
      return rx.merge(
        rx.NEVER.pipe(given.task('A')),
        rx.NEVER.pipe(given.task('B')),
        rx.defer(() => (harness.abort(), rx.NEVER)),
      );
    }).on('task', () => seen.push(context.signal.aborted));
    await outcomeOf(harness);
    expect([...seen, context.signal.aborted]).toEqual([false, false, false, false, true]);
  });

  it.each([
    [100_000, 'tasks', (n) => rx.of(n)],
    [3000, 'tasks that call an agent', (n, agents) => agents.echo.ask$(`${n}`)],
  ])('gets through %i synchronous %s, queued behind one that is not', async (count, _, work) => {
    const harness = harnessOf(
      ({ task, agents }) =>
        rx.range(0, count).pipe(
          rx.concatMap((n) => (n === 0 ? rx.defer(turn) : work(n, agents)).pipe(task(`T${n}`))),
          rx.count(),
        ),
      { history: false },
    );
    expect((await harness.run()).result).toBe(count);
  });

  it('nests deeply', async () => {
    const nest = (task, depth) =>
      depth ? rx.defer(() => nest(task, depth - 1)).pipe(task(`T${depth}`)) : rx.of('in');
    expect(await ran(({ task }) => nest(task, 100))).toMatchObject({ result: 'in', lines: { length: 200 } });
  });

  it('cancels the siblings of a task that fails, before their phase closes', async () => {
    const failure = new Error('no');
    const { error, lines } = await ran(({ phase, task }) =>
      phase('P', () =>
        Promise.all([task('a', ({ signal }) => aborted(signal)), task('b', () => Promise.reject(failure))]),
      ),
    );
    expect(error).toBe(failure);
    expect(lines.slice(3)).toEqual(['task:failed b', 'task:failed a cancelled', 'phase:failed P']);
  });

  it('starts nothing more once it is cancelled', async () => {
    const body = jest.fn();
    let late;
    const { lines } = await ran(({ task }) => {
      void task('a', ({ signal }) => (late = aborted(signal).catch(() => task('late', body))));
      return task('b', turn);
    });
    await expect(late).rejects.toMatchObject({ code: 'CANCELLED' });
    expect(body).not.toHaveBeenCalled();
    expect(lines).not.toContain('task:start late');
  });

  it('starts nothing once the run is over', async () => {
    const { result: task } = await ran((context) => context.task);
    await expect(task('late', () => 1)).rejects.toThrow('the run is over');
  });

  it('does not let an endless retry spin after an abort', async () => {
    const harness = harnessOf(({ task }) => rx.lastValueFrom(rx.NEVER.pipe(task('a'), rx.retry())));
    jest.useFakeTimers();
    const outcome = outcomeOf(harness);
    harness.abort();
    await jest.runAllTimersAsync();
    expect((await outcome).lines).toEqual(['task:start a', 'task:failed a cancelled']);
  });

  it('hands an aborted signal to a body that asks only after it was cancelled', async () => {
    let signal;
    await ran(({ task }) => void task('a', (context) => turn().then(() => (signal = context.signal))));
    expect(signal.reason.code).toBe('CANCELLED');
  });

  it('leaves the signal alone when all goes well', async () => {
    const { result } = await ran(async ({ task, signal }) => [
      signal,
      await task('a', (context) => context.signal),
    ]);
    expect(result.map((signal) => signal.aborted)).toEqual([false, false]);
  });

  const broken = rx.finalize(() => {
    throw new Error('teardown');
  });

  it.each([
    ['inside it', (task) => rx.NEVER.pipe(broken, task('a'))],
    ['after it', (task) => rx.lastValueFrom(rx.NEVER.pipe(task('a'), broken))],
  ])('logs a teardown %s that throws, and still closes', async (_, work) => {
    muteErrors();
    const harness = harnessOf(({ task, phase }) =>
      rx
        .merge(
          rx.defer(() => work(task)),
          rx.NEVER.pipe(task('b')),
        )
        .pipe(phase('P')),
    );
    const outcome = outcomeOf(harness);
    harness.abort();
    const { error, lines } = await outcome;
    expect(error.code).toBe('ABORTED');
    expect(lines.slice(3).sort()).toEqual([
      'phase:failed P cancelled',
      'task:failed a cancelled',
      'task:failed b cancelled',
    ]);
    expect(console.error).toHaveBeenCalledTimes(1);
  });
});

describe('a start that throws', () => {
  /** Sixty tasks. The first waits, so that each other one starts inside the end of the one before. */
  const chain = (work) => rx.range(0, 60).pipe(rx.concatMap((n) => (n === 0 ? rx.defer(turn) : work(n))));
  /** Calls `work` under so many open tasks that whatever it starts has to wait for the stack to unwind. */
  const deep = (task, work, depth = 32) =>
    depth ? rx.defer(() => deep(task, work, depth - 1)).pipe(task(`T${depth}`)) : work();
  const places = [1, 31, 32, 33, 34, 35, 59];

  it.each(places)(
    'fails the run, as number %i of many synchronous tasks',
    async (at) => {
      const { error, lines } = await ran(({ task }) =>
        chain((n) => rx.of(n).pipe(task(`T${n}`, n === at ? { cwd: null } : {}))),
      );
      expect(error).toMatchObject({ code: 'INVALID_USAGE', message: expect.stringContaining('cwd is null') });
      expect(lines).toHaveLength(2 * (at - 1));
    },
    5000,
  );

  it.each(places)(
    'closes its scope with that error, as number %i, and the rest go on',
    async (at) => {
      const failure = new Error('no');
      const [outcomes, caught] = [[], []];
      const broken = {
        start() {
          throw failure;
        },
        work: () => rx.NEVER,
        end: (scope, outcome) => outcomes.push({ ...outcome, closed: scope.closed }),
      };
      const { result } = await ran(({ task }) =>
        chain((n) =>
          (n === at ? scoped(undefined, { kind: 'phase' }, broken) : rx.of(n).pipe(task(`T${n}`))).pipe(
            rx.catchError((error) => rx.of(caught.push(error))),
          ),
        ).pipe(rx.count()),
      );
      expect(result).toBe(60);
      expect(caught).toEqual([failure]);
      expect(outcomes).toEqual([{ status: 'failed', error: failure, closed: true }]);
    },
    5000,
  );

  it('fails no other run that shares the queue', async () => {
    const go$ = new rx.Subject();
    const failing = ran(({ task }) =>
      go$.pipe(rx.concatMap(() => rx.of(1).pipe(task('bad', { cwd: null })))),
    );
    const other = await ran(({ task }) =>
      deep(task, () => (go$.next(0), rx.of('fine').pipe(task('behind')))),
    );
    expect(other.result).toBe('fine');
    expect((await failing).error.message).toMatch(/null/);
  }, 5000);

  it("does not strand the queue when its subscriber's teardown throws too", async () => {
    muteErrors();
    const { result } = await ran(({ task }) =>
      deep(task, () => {
        const subscription = rx.NEVER.pipe(task('bad', { cwd: null })).subscribe({ error() {} });
        subscription.add(() => {
          throw new Error('teardown');
        });
        return rx.of('fine').pipe(task('behind'));
      }),
    );
    expect(result).toBe('fine');
    expect(console.error).toHaveBeenCalledTimes(1);
  }, 5000);

  it('keeps the async context of its subscriber while it waits, as every start does', async () => {
    const storage = new AsyncLocalStorage();
    const { result } = await ran(({ task }) =>
      deep(task, () => storage.run('mine', () => task('inner', () => storage.getStore()))),
    );
    expect(result).toBe('mine');
  });
});

describe('a cancelled body', () => {
  it('runs its finally block before run() settles, although unsubscribing cannot be awaited', async () => {
    let cleaned = false;
    const body = async ({ signal }) => {
      try {
        await aborted(signal);
      } finally {
        await turn().then(turn);
        cleaned = true;
      }
    };
    await ran(({ task }) =>
      rx.NEVER.pipe(
        rx.startWith(0),
        rx.tap(() => task('a', body)),
        rx.take(1),
      ),
    );
    expect(cleaned).toBe(true);
  });

  it('is given up on after five seconds', async () => {
    jest.useFakeTimers();
    const settled = jest.fn();
    void ran(({ task }) => void task('a', () => new Promise(() => {}))).then(settled);
    await jest.advanceTimersByTimeAsync(4999);
    expect(settled).not.toHaveBeenCalled();
    await jest.advanceTimersByTimeAsync(1);
    expect(settled).toHaveBeenCalled();
    expect(jest.getTimerCount()).toBe(0);
  });

  it('stops at its next yield, if it is a generator', async () => {
    const reached = [];
    const harness = harnessOf(async function* () {
      try {
        harness.abort();
        yield { step: 'one' };
        reached.push('after');
      } finally {
        await turn();
        reached.push('finally');
      }
    });
    await outcomeOf(harness);
    expect(reached).toEqual(['finally']);
  });
});
