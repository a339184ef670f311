import { defer, noop, type Observable } from 'rxjs';
import { isPromiseLike } from '../events/guarded';
import { HarnessError } from '../events/HarnessError';
import type { HarnessEvent, Step } from '../events/HarnessEvent';
import { awaited, type Work } from '../scope/body';
import type { Context } from './Context';
import { Harness, type Setup } from './Harness';
import { type HarnessOptions, mergeOptions } from './HarnessOptions';
import { validateBeforeMerge } from './optionRules';
import type { AgentClasses } from './resolveAgents';
import { runAsPhase } from './runAsPhase';
import { withOutageWaits } from './withOutageWaits';

/** The workflow itself: either `run` or `execute`. */
type Body<A extends AgentClasses, State, Input, Result> =
  | { run: (context: Context<A, State>, input: Input) => Work<Result>; execute?: never }
  | { execute: (context: Context<A, State>, input: Input) => AsyncGenerator<Step, Result>; run?: never };

type Synchronous<State> = State extends PromiseLike<unknown> ? 'State factory must be synchronous' : unknown;

/** What `defineHarness` takes, apart from the state factory. */
export type HarnessDefinition<A extends AgentClasses, State, Input, Result> = HarnessOptions<NoInfer<A>> & {
  /** Classes, by the key under which `context.agents` holds an instance of each. */
  agents: A;
} & Body<A, State, Input, Result>;

/** A defined harness. `Args` is `[input, options?]`, where only a state factory makes the input required. */
export interface Workflow<
  State extends object = object,
  Input = void,
  Result = unknown,
  Args extends unknown[] = [input: Input, options?: Omit<HarnessOptions, 'overrides'>],
> {
  /** Makes the state and the agents of one run. */
  create(...args: Args): Harness<State, Input, Result>;
  /** Subscribing starts a run and unsubscribing cancels it. A failed run errors after its last event. */
  stream(...args: Args): Observable<HarnessEvent>;
  /**
   * Runs it as a phase of the present run, and gives its result. It has its own state and agents, and shares that run's
   * bus, runner, budget, recording and cancellation.
   */
  call(input: Input): Promise<Result>;
  /** `call`, on each subscription. */
  call$(input: Input): Observable<Result>;
  /** The options of its definition. @internal */
  readonly options: HarnessOptions;
}

/**
 * Defines a workflow. Its agents, state, input and result are inferred.
 *
 * @example
 * const Fix = defineHarness({
 *   agents: { coder: CodingAgent },
 *   run: ({ agents, task }, bug: string) => task('fix', () => agents.coder.execute(bug)),
 * });
 * await Fix.create().pipeTo(consoleSink()).run('The date picker skips February');
 */
export function defineHarness<
  A extends AgentClasses,
  State extends object = object,
  Input = void,
  Result = unknown,
>(
  definition: HarnessDefinition<A, State, Input, Result> & {
    // The first signature gives `input` a type. A factory that needs its input then matches the next overload.
    state?: ((input: Input) => State) & (() => State) & NoInfer<Synchronous<State>>;
  },
): Workflow<State, Input, Result, [input?: Input, options?: HarnessOptions<A>]>;
export function defineHarness<A extends AgentClasses, State extends object, Input, Result = unknown>(
  definition: HarnessDefinition<A, State, Input, Result> & {
    state: ((input: Input) => State) & NoInfer<Synchronous<State>>;
  },
): Workflow<State, Input, Result, [input: Input, options?: HarnessOptions<A>]>;
export function defineHarness(
  definition: HarnessDefinition<AgentClasses, object, unknown, unknown> & {
    state?: (input: unknown) => object;
  },
): Workflow<object, unknown, unknown, [input?: unknown, options?: HarnessOptions]> {
  const {
    agents = {},
    state: makeState = () => ({}),
    run,
    execute,
    name = 'anonymous-harness',
    ...defaults
  } = definition;
  const body = run ?? execute;
  if (typeof body !== 'function' || (run && execute)) {
    throw new HarnessError('INVALID_USAGE', `The harness "${name}" needs exactly one of run and execute.`);
  }
  if (Object.prototype.toString.call(body) === '[object GeneratorFunction]') {
    throw new HarnessError(
      'INVALID_USAGE',
      `The harness "${name}" has a plain generator. Write async *execute().`,
    );
  }
  if (typeof makeState !== 'function') {
    throw new HarnessError(
      'INVALID_USAGE',
      `The state of the harness "${name}" must be a function, so that each run has its own: state: () => ({ … }).`,
    );
  }

  const setUp = (input: unknown, options?: HarnessOptions): Setup<object, unknown, unknown> => {
    validateBeforeMerge(defaults);
    validateBeforeMerge(options);
    const state = makeState(input);
    if (isPromiseLike(state)) {
      state.then(noop, noop);
      throw new HarnessError(
        'INVALID_USAGE',
        'State factory must be synchronous. Load what it needs in run, or before create().',
      );
    }
    return { options: mergeOptions({ name, ...defaults }, options), agents, state, input, body };
  };
  const create = (input?: unknown, options?: HarnessOptions): Harness<object, unknown> => {
    const setup = setUp(input, options);
    return new Harness(
      setup.options.waitOutOutages ? { ...setup, options: withOutageWaits(setup.options) } : setup,
    );
  };
  const call$ = (input?: unknown): Observable<unknown> => defer(() => runAsPhase(setUp(input)));
  return {
    create,
    stream: (input, options) => defer(() => create(input, options).stream()),
    call: (input) => awaited(call$(input)),
    call$,
    options: defaults,
  };
}
