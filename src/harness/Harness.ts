import { resolve } from 'node:path';
import {
  asyncScheduler,
  AsyncSubject,
  concat,
  defer,
  endWith,
  ignoreElements,
  lastValueFrom,
  merge,
  type Observable,
  type ObservableInput,
  type Observer,
  ReplaySubject,
  Subject,
  takeLast,
  takeUntil,
} from 'rxjs';
import { toCommand } from '../control/commands';
import { guarded, report } from '../events/guarded';
import { abortError, HarnessError } from '../events/HarnessError';
import type { Command, HarnessEvent } from '../events/HarnessEvent';
import type { Selected, Selector } from '../events/Selector';
import { ofType } from '../operators/ofType';
import type { Work } from '../scope/body';
import { Run } from '../scope/Run';
import type { Sink } from '../sinks/Sink';
import { type Context, createContext } from './Context';
import { executeRun } from './executeRun';
import { GuardedObservable } from './GuardedObservable';
import type { RunOptions } from './HarnessOptions';
import { validateOptions } from './optionRules';
import { type AgentClasses, resolveAgents } from './resolveAgents';
import { startSink } from './startSink';

/** A policy for a run: a pipeline from its events to commands. */
export type Control = (events$: Observable<HarnessEvent>) => ObservableInput<Command>;

export interface HarnessResult<State, Result> {
  result: Result;
  state: State;
  /** The events that the `history` option keeps. */
  events: HarnessEvent[];
  /** In milliseconds. */
  duration: number;
}

/** A definition with its options merged and its state made. */
export interface Setup<State, Input, Result> {
  options: RunOptions;
  agents: AgentClasses;
  state: State;
  input: Input | undefined;
  body: (context: Context<AgentClasses, State>, input: Input) => Work<Result>;
}

/** One run of a workflow: attach handlers and sinks, then call `run()` once. */
export class Harness<State extends object = object, Input = void, Result = unknown> {
  /** Every event of the run. It is hot, completes with the run, and never errors. */
  readonly events$: Observable<HarnessEvent>;
  readonly state: State;
  private readonly bus$: Observable<HarnessEvent>;
  private readonly runComplete$: Observable<unknown>;
  private readonly sinks: Observable<never>[] = [];
  private readonly start: (input: Input) => Observable<Result>;
  private readonly aborted$ = new AsyncSubject<Error>();
  /** Keeps what is sent before the run starts. */
  private readonly commands$ = new ReplaySubject<Command>();
  private readonly starting$ = new Subject<never>();
  private started = false;

  /** @internal */
  constructor(private readonly setup: Setup<State, Input, Result>) {
    const { options, state, body } = setup;
    validateOptions(options);
    const run = new Run(options.cwd === undefined ? process.cwd() : resolve(options.cwd));
    const context = createContext(run.root, resolveAgents(run, setup.agents, options), state);
    this.state = state;
    this.bus$ = run.bus.events$;
    this.events$ = new GuardedObservable(this.bus$);
    this.runComplete$ = this.bus$.pipe(ignoreElements(), endWith(true));
    const { aborted$, commands$, sinks } = this;
    this.start = (input) => {
      this.starting$.complete();
      return executeRun(run, options, { aborted$, commands$, sinks }, () => body(context, input));
    };

    const { onNarrative, onPhase, onTask, onStep, onError } = options.events ?? {};
    if (typeof onNarrative === 'function') this.on('narrative', onNarrative);
    if (typeof onPhase === 'function') this.on('phase', onPhase);
    if (typeof onTask === 'function') this.on('task', onTask);
    if (typeof onStep === 'function') this.on('step', onStep);
    if (typeof onError === 'function') this.on('error', onError);
  }

  /** Handles the selected events until the run completes. A handler that fails is logged, and the run goes on. */
  on<S extends Selector>(selector: S, handler: (event: Selected<S>) => unknown): this {
    if (typeof handler !== 'function') {
      throw new HarnessError(
        'INVALID_USAGE',
        "on() takes a selector and a function, as in on('*', handler).",
      );
    }
    this.bus$.pipe(ofType(selector), takeUntil(this.runComplete$)).subscribe(guarded(handler));
    return this;
  }

  /** Feeds every event to a sink or an Observer. `run()` waits for it to finish. */
  pipeTo(sink: Sink | Partial<Observer<HarnessEvent>>): this {
    this.sinks.push(startSink(this.events$, sink));
    return this;
  }

  /** Sends a command into the run. One that is sent before `run()` waits for the start. After the end, it does nothing. */
  send(command: Command): void {
    this.commands$.next(toCommand(command));
  }

  /**
   * Sends each command that `control` makes of the run's events, until the run completes. A control that fails is
   * logged, and the run goes on.
   *
   * @example
   * harness.control((events$) => events$.pipe(ofType('harness:question'), map(({ id }) => ({ kind: 'answer', id, value: true }))));
   */
  control(control: Control): this {
    if (typeof control !== 'function') {
      throw new HarnessError(
        'INVALID_USAGE',
        'control() takes a function from the event stream to a stream of commands.',
      );
    }
    // It starts with the run, so that its timers count from then, and run on a test's clock.
    concat(
      this.starting$,
      defer(() => control(this.events$)),
    )
      .pipe(takeUntil(this.runComplete$))
      .subscribe({
        next: guarded((command) => this.send(command), 'A control'),
        error: (error: unknown) => report('A control', error),
      });
    return this;
  }

  /** Runs the workflow. It settles after the sinks and the teardown have ended, and rejects with the original error. */
  async run(input: Input = this.setup.input as Input): Promise<HarnessResult<State, Result>> {
    if (this.started) {
      throw new HarnessError('INVALID_USAGE', 'A harness runs once. Call create() again for another run.');
    }
    this.started = true;

    const { history = true } = this.setup.options;
    const events: HarnessEvent[] = [];
    const kept$ = history === true ? this.bus$ : this.bus$.pipe(takeLast(Number(history)));
    kept$.subscribe((event) => events.push(event));

    const startedAt = asyncScheduler.now();
    const result = await lastValueFrom(this.start(input), { defaultValue: undefined as Result });
    return { result, state: this.state, events, duration: asyncScheduler.now() - startedAt };
  }

  /** Cancels all that runs. `run()` rejects with `reason` if that is an Error, else with code `ABORTED`. */
  abort(reason?: unknown): void {
    this.aborted$.next(abortError(reason));
    this.aborted$.complete();
  }

  /** The run as its events. @internal */
  stream(): Observable<HarnessEvent> {
    return merge(this.events$, this.start(this.setup.input as Input).pipe(ignoreElements()));
  }
}
