import { resolve } from 'node:path';
import {
  catchError,
  connect,
  defer,
  EMPTY,
  firstValueFrom,
  NEVER,
  of,
  retry,
  startWith,
  Subject,
  take,
  takeUntil,
  tap,
  timeout,
} from 'rxjs';
import { ran } from '../harness/runs';
import { lettersOf, marbles, streamOf } from './marbles';

/** What `phase` and `task` have in common. */
export function behavesAsAScope(type, operator) {
  const letters = (work$) => lettersOf(type, () => work$.pipe(catchError(() => EMPTY)));

  it('opens on subscription and completes with its source', () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const source = cold('--a--b--|   ');
      const subs = '       ^-------!   ';
      const events = '     s-------(c|)';

      expectObservable(letters(source.pipe(operator('x')))).toBe(events);
      expectSubscriptions(source.subscriptions).toBe(subs);
    }));

  it.each(['--a--b--|', '--a--#', '---|', '--a---'])('passes %s through unchanged', (diagram) =>
    marbles(({ cold, expectObservable }) => {
      const output = new Subject();
      expectObservable(output).toBe(diagram);
      streamOf(() =>
        cold(diagram).pipe(
          operator('x'),
          connect((x$) => (x$.subscribe(output), x$)),
        ),
      ).subscribe({ error() {} });
    }),
  );

  it('closes as failed when its source errors', () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const source = cold('--a--#   ');
      const subs = '       ^----!   ';
      const events = '     s----(f|)';

      expectObservable(letters(source.pipe(operator('x')))).toBe(events);
      expectSubscriptions(source.subscriptions).toBe(subs);
    }));

  it('closes as cancelled when its subscriber leaves', () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const source = cold('--a-----b|');
      const stop = cold('  -----z    ');
      const subs = '       ^----!    ';
      const events = '     s----(x|) ';

      expectObservable(letters(source.pipe(operator('x'), takeUntil(stop)))).toBe(events);
      expectSubscriptions(source.subscriptions).toBe(subs);
    }));

  it('closes as complete when its subscriber leaves with a value', () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const source = cold('---a----b|');
      const subs = '       ^--!      ';
      const events = '     s--(c|)   ';

      expectObservable(letters(source.pipe(operator('x'), take(1)))).toBe(events);
      expectSubscriptions(source.subscriptions).toBe(subs);
    }));

  it('fails by a timeout inside it, and is cancelled by one outside', () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const source = cold('--------a|');
      const subs = '       ^---!     ';
      const inside = '     s---(f|)  ';
      const outside = '    s---(x|)  ';

      expectObservable(letters(source.pipe(timeout(4), operator('x')))).toBe(inside);
      expectObservable(letters(source.pipe(operator('x'), timeout(4)))).toBe(outside);
      expectSubscriptions(source.subscriptions).toBe([subs, subs]);
    }));

  it('opens again for each retry outside it', () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const source = cold('---#        ');
      const first = '      ^--!        ';
      const second = '     -----^--!   ';
      const events = '     s--f-s--(f|)';

      expectObservable(letters(source.pipe(operator('x'), retry({ count: 1, delay: 2 })))).toBe(events);
      expectSubscriptions(source.subscriptions).toBe([first, second]);
    }));

  it('unsubscribes when the run is unsubscribed from', () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const source = cold('--a-----b|');
      const unsub = '      ----!     ';
      const subs = '       ^---!     ';
      const events = '     s----     ';

      expectObservable(letters(source.pipe(operator('x'))), unsub).toBe(events);
      expectSubscriptions(source.subscriptions).toBe(subs);
    }));

  it('closes as complete under firstValueFrom, with that value', async () => {
    const { events } = await ran(() => firstValueFrom(NEVER.pipe(startWith(7), operator('x'))));
    expect(events[2]).toMatchObject({ topic: `${type}:complete`, data: 7 });
  });

  it('stops a synchronous source as soon as its subscriber leaves', async () => {
    const made = [];
    await ran(() =>
      of(1, 2, 3).pipe(
        tap((n) => made.push(n)),
        operator('x'),
        take(1),
      ),
    );
    expect(made).toEqual([1]);
  });

  it.each([
    ['a value', () => 2],
    ['a promise', async () => 2],
    ['an Observable', () => of(1, 2)],
    ['a promise of an Observable', async () => of(1, 2)],
  ])('awaits a body that returns %s, and reports the result', async (_, body) => {
    const { result, events } = await ran(() => operator('x', body));
    expect(result).toBe(2);
    expect(events[2]).toMatchObject({ type, topic: `${type}:complete`, status: 'complete', data: 2 });
  });

  it('rejects with what its body throws, and reports an Error', async () => {
    const { error, events } = await ran(() => operator('x', () => Promise.reject('plain text')));
    expect(error).toBe('plain text');
    expect(events[2]).toMatchObject({
      status: 'failed',
      error: { message: 'plain text', cause: 'plain text' },
    });
    expect(events[2].cancelled).toBeUndefined();
  });

  it('gives its body and its agents a directory, relative to the enclosing one', async () => {
    const { result, events } = await ran(
      ({ agents }) =>
        operator('outer', () => operator('inner', ({ cwd }) => agents.echo.ask(cwd), { cwd: 'b' }), {
          cwd: 'a',
        }),
      { cwd: 'project' },
    );
    expect(result).toBe(resolve('project/a/b'));
    expect(events[3].cwd).toBe('a/b');
  });

  it('gives its body a context that can be spread and passed on', async () => {
    const { result } = await ran(() => operator('x', (context) => ({ ...context })));
    expect(result).toEqual({ cwd: process.cwd(), signal: expect.any(AbortSignal) });
  });

  it('says that it needs a run, and starts nothing without one', async () => {
    const work = jest.fn();
    const refusal = { code: 'INVALID_USAGE', message: expect.stringContaining('inside a run') };
    await expect(operator('x', work)).rejects.toMatchObject(refusal);
    await expect(firstValueFrom(defer(work).pipe(operator('x')))).rejects.toMatchObject(refusal);
    expect(work).not.toHaveBeenCalled();
  });
}
