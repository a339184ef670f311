import * as rx from 'rxjs';
import { aborted, harnessOf, muteErrors, outcomeOf, ran, turn } from '../harness/runs';

describe('a scope', () => {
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
