import { filter, from, materialize, type Observable, type ObservableInput, tap } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import type { BaseEvent, HarnessEvent } from '../events/HarnessEvent';
import { matcher, type Selected, type Selector } from '../events/Selector';
import type { Harness } from '../harness/Harness';
import { describeMismatch, type Seen } from './describeMismatch';
import { formatValue } from './format';
import { type MarbleValues, parseMarbles } from './parseMarbles';
import { type RunOutcome, runVirtually, validateHarness } from './runVirtually';

/** An RxJS operator, or a control or a sink, which may return any `ObservableInput`. */
type Op<In, Out> = (source$: Observable<In>) => ObservableInput<Out>;

/** `pipe`, typed as an Observable's is. */
// prettier-ignore
interface Pipeable<State, Result, T> {
  /** Tests what these operators make of the stream, on the run's virtual clock. */
  pipe(): PipelineExpectation<State, Result, T>;
  pipe<A>(a: Op<T, A>): PipelineExpectation<State, Result, A>;
  pipe<A, B>(a: Op<T, A>, b: Op<A, B>): PipelineExpectation<State, Result, B>;
  pipe<A, B, C>(a: Op<T, A>, b: Op<A, B>, c: Op<B, C>): PipelineExpectation<State, Result, C>;
  pipe<A, B, C, D>(a: Op<T, A>, b: Op<A, B>, c: Op<B, C>, d: Op<C, D>): PipelineExpectation<State, Result, D>;
  pipe<A, B, C, D, E>(a: Op<T, A>, b: Op<A, B>, c: Op<B, C>, d: Op<C, D>, e: Op<D, E>): PipelineExpectation<State, Result, E>;
  pipe<A, B, C, D, E, F>(a: Op<T, A>, b: Op<A, B>, c: Op<B, C>, d: Op<C, D>, e: Op<D, E>, f: Op<E, F>): PipelineExpectation<State, Result, F>;
  pipe<A, B, C, D, E, F, G>(a: Op<T, A>, b: Op<A, B>, c: Op<B, C>, d: Op<C, D>, e: Op<D, E>, f: Op<E, F>, g: Op<F, G>): PipelineExpectation<State, Result, G>;
  pipe<A, B, C, D, E, F, G, H>(a: Op<T, A>, b: Op<A, B>, c: Op<B, C>, d: Op<C, D>, e: Op<D, E>, f: Op<E, F>, g: Op<F, G>, h: Op<G, H>): PipelineExpectation<State, Result, H>;
  pipe<A, B, C, D, E, F, G, H, I>(a: Op<T, A>, b: Op<A, B>, c: Op<B, C>, d: Op<C, D>, e: Op<D, E>, f: Op<E, F>, g: Op<F, G>, h: Op<G, H>, i: Op<H, I>): PipelineExpectation<State, Result, I>;
  pipe<A, B, C, D, E, F, G, H, I>(a: Op<T, A>, b: Op<A, B>, c: Op<B, C>, d: Op<C, D>, e: Op<D, E>, f: Op<E, F>, g: Op<F, G>, h: Op<G, H>, i: Op<H, I>, ...more: Op<never, unknown>[]): PipelineExpectation<State, Result, unknown>;
}

export interface RunExpectation<State, Result, Event = BaseEvent> extends Pipeable<State, Result, Event> {
  /** Runs the harness, and rejects unless its events are as drawn. `|` is its end, failed or not. */
  toBe(marbles: string, values?: MarbleValues): Promise<RunOutcome<State, Result>>;
}

export interface PipelineExpectation<State, Result, T> extends Pipeable<State, Result, T> {
  /**
   * Runs the harness, and rejects unless the pipeline emits as drawn. `|` is the pipeline's own completion. `#` is its
   * failure, with an error that matches `error` if that is given.
   */
  toBe(
    marbles: string,
    values?: Readonly<Record<string, unknown>>,
    error?: unknown,
  ): Promise<RunOutcome<State, Result>>;
}

type Selectors = readonly (Selector | readonly Selector[])[];
type SelectedBy<S> = S extends readonly (infer Each)[] ? SelectedBy<Each> : Selected<S & Selector>;

/**
 * A marble test for any workflow, async ones included. It runs on a virtual clock, where a frame is 1 ms.
 * The diagram shows the events that match any of the selectors or, with none, every event.
 *
 * @example
 * await expectRun(Nap.create(), 'task').toBe('s 3599999ms (c|)', {
 *   s: 'task:start',
 *   c: { topic: 'task:complete', id: 'T1' },
 * });
 * await expectRun(harness).pipe(usage(), map(({ total }) => total.calls)).toBe('1s a 999ms (b|)', { a: 1, b: 2 });
 */
export function expectRun<State extends object, Input, Result, const S extends Selectors = Selectors>(
  harness: Harness<State, Input, Result>,
  ...selectors: S
): RunExpectation<State, Result, S extends readonly [] ? HarnessEvent : SelectedBy<S[number]>> {
  const matchers = (selectors as Selectors).flat().filter(Boolean).map(matcher);
  const isSelected = (event: HarnessEvent): boolean =>
    matchers.length === 0 || matchers.some((matches) => matches(event));

  const expectEvents = async (marbles: string, values: MarbleValues = {}): Promise<unknown> => {
    validateHarness(harness, 'The first argument of expectRun()');
    const expected = parseMarbles(marbles, values, 'run');
    const outcome = await runVirtually(harness);
    const start = Number(outcome.events[0]?.timestamp);
    const seen = outcome.events
      .filter(isSelected)
      .map((value): Seen => ({ frame: +value.timestamp - start, kind: 'N', value }));
    seen.push({ frame: outcome.duration, kind: 'C' });
    return conclude(outcome, describeMismatch('run', expected, seen, values));
  };

  const piped = (operators: Op<unknown, unknown>[]): object => ({
    pipe: (...more: typeof operators) => piped([...operators, ...more]),
    async toBe(marbles: string, values: Record<string, unknown> = {}, error?: unknown) {
      validateHarness(harness, 'The first argument of expectRun()');
      const expected = parseMarbles(marbles, values, 'pipeline');
      const seen: Seen[] = [];
      const outcome = await runVirtually(harness, (clock) =>
        operators.reduce(applyOperator, harness.events$.pipe(filter(isSelected))).pipe(
          materialize(),
          tap((notification) => seen.push({ ...notification, frame: clock.frame })),
        ),
      );
      return conclude(outcome, describeMismatch('pipeline', expected, seen, values, error));
    },
  });

  return { ...piped([]), toBe: expectEvents } as never;
}

function applyOperator(source$: Observable<unknown>, operator: unknown, index: number): Observable<unknown> {
  const output: unknown = typeof operator === 'function' ? operator(source$) : undefined;
  if (typeof output === 'object' && output !== null) return from(output as ObservableInput<unknown>);
  throw new HarnessError(
    'INVALID_USAGE',
    `Operator ${index + 1} of pipe() is ${formatValue(operator)}, which does not turn a stream into a stream. Give it as you would to an Observable, as in pipe(usage()).`,
  );
}

function conclude<Outcome extends { error?: Error }>(outcome: Outcome, problem: string | undefined): Outcome {
  if (!problem) return outcome;
  const failure = outcome.error ? `\n\nThe run failed: ${outcome.error.message}` : '';
  throw new HarnessError('MARBLE_MISMATCH', problem + failure, { cause: outcome.error });
}
