import { graphMap } from '@openharness/sdk';
import fc from 'fast-check';
import * as rx from 'rxjs';
import { callsIn, parentsIn, ran, turn } from '../harness/runs';
import { marbles } from './marbles';

/** Items are their own ids, and `edges` has what each comes after. */
const by = (edges, options = {}) => ({ id: (id) => id, after: (id) => edges[id], ...options });
const all = (source$) => rx.lastValueFrom(source$.pipe(rx.toArray()));
const echo = (ids, options) => all(rx.from(ids).pipe(graphMap((id) => [id], options)));
const usage = (text) =>
  expect.objectContaining({ code: 'INVALID_USAGE', message: expect.stringContaining(text) });

describe('graphMap', () => {
  it('starts an item once all that it comes after have completed', () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const work = { a: cold('-a|'), b: cold('-b-b|'), c: cold('-----c|'), d: cold('-d|') };
      const items$ = cold('(abcd|)');
      const edges = { b: ['a'], c: ['a'], d: ['b', 'c', 'c'] };
      expectObservable(items$.pipe(graphMap((id) => work[id], by(edges)))).toBe('-a-b-b-c-d|');
      expectSubscriptions(work.a.subscriptions).toBe('^-!');
      expectSubscriptions(work.b.subscriptions).toBe('--^---!');
      expectSubscriptions(work.c.subscriptions).toBe('--^-----!');
      expectSubscriptions(work.d.subscriptions).toBe('--------^-!');
    }));

  it('takes items over time, which may name later ones or completed ones', () =>
    marbles(({ cold, hot, expectObservable }) => {
      const items$ = hot('a--b------c----|');
      const result$ = items$.pipe(graphMap((id) => cold('-x|', { x: id }), by({ a: ['b'], c: ['b'] })));
      expectObservable(result$).toBe('----b-a----c---|');
    }));

  it('gives a free place to the ready item that arrived first', () =>
    marbles(({ cold, expectObservable }) => {
      const project = (id) => cold('-x|', { x: id });
      const result$ = cold('(abc|)').pipe(graphMap(project, by({ b: ['a'] }, { concurrency: 1 })));
      expectObservable(result$).toBe('-a-b-c|');
    }));

  it('asks a function for the limit of the item that is next to start', () =>
    marbles(({ cold, expectObservable }) => {
      const concurrency = (id) => (id === 'b' ? Infinity : 1);
      const result$ = cold('(abc|)').pipe(
        graphMap((id) => cold('-x--|', { x: id }), by({}, { concurrency })),
      );
      expectObservable(result$).toBe('-(ab)c--|');
    }));

  it('fails for a limit from a function that would let nothing start', () =>
    expect(echo('a', by({}, { concurrency: () => 0 }))).rejects.toEqual(usage('concurrency is 0')));

  it.each([
    ['an item fails', '(abc)', '--#', undefined, '--#'],
    ['the source fails', 'ab#', '-', undefined, '--#'],
    ['its subscriber leaves', '(abc)', '-', '^-!', ''],
  ])('stops everything when %s', (_, items, first, subscription, expected) =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const work = { a: cold(first), b: cold('-'), c: cold('-') };
      const items$ = cold(items);
      const result$ = items$.pipe(graphMap((id) => work[id], by({ b: ['a'] }, { concurrency: 1 })));
      expectObservable(result$, subscription).toBe(expected);
      expectSubscriptions(items$.subscriptions).toBe('^-!');
      expectSubscriptions(work.a.subscriptions).toBe('^-!');
      expectSubscriptions([...work.b.subscriptions, ...work.c.subscriptions]).toBe([]);
    }),
  );

  it('with keepGoing, skips what depends on a failed item, and raises its error at the end', () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const work = { a: cold('-#'), b: cold('b|'), c: cold('c|'), d: cold('--d|') };
      const options = by({ b: ['a'], c: ['b'] }, { keepGoing: true });
      expectObservable(cold('ab-cd|').pipe(graphMap((id) => work[id], options))).toBe('------d#');
      expectSubscriptions([...work.b.subscriptions, ...work.c.subscriptions]).toBe([]);
    }));

  it('with keepGoing, raises different errors together, and the same error once', async () => {
    const [one, two] = [new Error('one'), new Error('two')];
    const failWith = (errors) => {
      const project = (_, index) => {
        throw errors[index];
      };
      return all(rx.of('a', 'b').pipe(graphMap(project, by({}, { keepGoing: true }))));
    };
    await expect(failWith([one, one])).rejects.toBe(one);
    await expect(failWith([one, two])).rejects.toMatchObject({
      name: 'AggregateError',
      message: "The items 'a', 'b' failed. The first error: one",
      errors: [one, two],
    });
  });

  it('gives project the index in the source, and takes any ObservableInput', async () => {
    const project = (id, index) => (id === 'a' ? Promise.resolve(id + index) : [id + index]);
    expect(await all(rx.of('b', 'a').pipe(graphMap(project, by({ b: new Set('a') }))))).toEqual(['a1', 'b0']);
  });

  it('tears an item down before it starts the next, and has state for each subscription', async () => {
    const log = [];
    const project = (id) => (log.push(id), rx.from(turn()).pipe(rx.finalize(() => log.push('end'))));
    const result$ = rx.of('a', 'b').pipe(graphMap(project, by({ b: ['a'] })));
    await all(rx.concat(result$, result$));
    expect(log.join(' ')).toBe('a end b end a end b end');
  });

  it.each([
    ['as they arrive', {}, 'a'],
    ['together', { a: ['c'], b: ['c'] }, 'ca'],
  ])('starts no more of the items that get ready %s after take()', async (_, edges, expected) => {
    let started = '';
    const project = (id) => ((started += id), [id]);
    await all(rx.from('abcd').pipe(graphMap(project, by(edges)), rx.take(expected.length)));
    expect(started).toBe(expected);
  });

  it.each([
    ['forwards', -1, rx.of(0)],
    ['backwards', 1, rx.of(0)],
    ['behind an asynchronous one', -1, Promise.resolve(0)],
  ])('runs a chain of 100,000 synchronous items %s', async (_, step, first) => {
    const after = (n) => (n + step >= 0 && n + step < 100_000 ? [n + step] : []);
    const project = (n) => (n === 0 ? first : [n]);
    const count$ = rx.range(100_000).pipe(graphMap(project, { id: (n) => n, after }), rx.count());
    expect(await rx.lastValueFrom(count$)).toBe(100_000);
  });

  it.each([
    ['abcde', { a: ['c'], b: ['d', 'e'], c: ['b'], d: ['c'] }, "a cycle: 'c' after 'b' after 'd' after 'c'."],
    ['a', { a: ['a'] }, "a cycle: 'a' after 'a'."],
    ['abc', { a: ['x'], b: ['a', 'y'] }, "no item for 'x', 'y', which must come before 'a', 'b'."],
    ['a', { a: [...Array(25).keys()] }, '18, 19 and 5 more, which'],
    ['aa', {}, "two items with the id 'a'"],
    ['ab', { b: 'a' }, "'b' comes after 'a'. Give a list"],
    [[undefined], {}, 'no id for the item at index 0'],
  ])('refuses the items %j with the dependencies %j', async (ids, edges, text) => {
    await expect(echo(ids, by(edges, { keepGoing: true }))).rejects.toEqual(usage(text));
  });

  it.each(['id', 'after'])('fails with what %s throws', async (option) => {
    const error = new Error('no');
    const broken = () => {
      throw error;
    };
    await expect(echo('a', by({}, { [option]: broken }))).rejects.toBe(error);
  });

  it.each([
    [undefined, 'takes a function, then options'],
    [by({}, { id: undefined }), 'The option id is undefined'],
    [by({}, { after: ['a'] }), 'The option after'],
    [by({}, { concurrency: 0 }), 'The option concurrency is 0'],
    [by({}, { concurrent: 2 }), 'no option "concurrent"'],
  ])('refuses the options %j at once', (options, text) => {
    expect(() => graphMap(() => [], options)).toThrow(usage(text));
  });

  it.each([
    ['operators', (work$, id, task) => work$.pipe(task(id))],
    ['promises', (work$, id, task) => task(id, () => work$)],
    ['both', (work$, id, task) => (id === 'a' ? work$.pipe(task(id)) : task(id, () => work$))],
  ])('makes siblings of tasks that are %s', async (_, asTask) => {
    const { events } = await ran(({ agents, phase, task }) => {
      const project = (id) => asTask(rx.defer(turn).pipe(rx.concatMap(() => agents.echo.ask(id))), id, task);
      return rx.from('cba').pipe(graphMap(project, by({ b: ['a'], c: ['b'] })), phase('P'));
    });
    expect(parentsIn(events)).toEqual({ a: 'P', b: 'P', c: 'P' });
    expect(callsIn(events)).toEqual(['a@a', 'b@b', 'c@c']);
  });

  it('starts items in the same order as a naive scheduler', () => {
    const item = fc.record({
      rank: fc.nat(20),
      picks: fc.array(fc.nat(), { maxLength: 3 }),
      fails: fc.nat(7),
    });
    const moves = fc.array(fc.nat(), { minLength: 80, maxLength: 80 });
    const specs = fc.array(item, { maxLength: 40, size: 'max' });
    const property = fc.property(
      specs,
      fc.constantFrom(1, 2, 5, Infinity),
      moves,
      (given, concurrency, choices) => {
        // An item depends only on those of a lower rank, so there is no cycle.
        const items = given.map(({ rank, picks, fails }, id) => {
          const lower = [...given.keys()].filter((other) => given[other].rank < rank);
          return {
            id,
            after: lower.length ? picks.map((pick) => lower[pick % lower.length]) : [],
            fails: !fails,
          };
        });
        const [items$, work, started] = [new rx.Subject(), items.map(() => new rx.Subject()), []];
        let ending;
        const project = ({ id }) => (started.push(id), work[id]);
        items$
          .pipe(
            graphMap(project, {
              id: ({ id }) => id,
              after: ({ after }) => after,
              concurrency,
              keepGoing: true,
            }),
          )
          .subscribe({ error: () => (ending = 'error'), complete: () => (ending = 'complete') });

        const [expected, running, completed] = [[], [], []];
        let arrived = 0;
        for (const choice of choices) {
          if (arrived < items.length && (choice % 3 > 0 || running.length === 0))
            items$.next(items[arrived++]);
          else if (running.length > 0) {
            const [id] = running.splice(choice % running.length, 1);
            if (items[id].fails) work[id].error('failed');
            else {
              completed.push(id);
              work[id].complete();
            }
          }
          for (const { id, after } of items.slice(0, arrived)) {
            const isReady = !expected.includes(id) && after.every((other) => completed.includes(other));
            if (isReady && running.length < concurrency) {
              expected.push(id);
              running.push(id);
            }
          }
          expect(started.join()).toBe(expected.join());
        }
        expect(ending).toBeUndefined();
        items$.complete();
        expect(ending).toBe(completed.length === items.length ? 'complete' : 'error');
      },
    );
    fc.assert(property, { seed: 15, numRuns: 100 });
  });
});
