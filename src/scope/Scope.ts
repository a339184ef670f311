import { AsyncLocalStorage } from 'node:async_hooks';
import { resolve } from 'node:path';
import type { Observable, Subject, Subscriber, Subscription } from 'rxjs';
import { isObject, keepErrorsInJson } from '../events/errorsInJson';
import { guarded } from '../events/guarded';
import { HarnessError, toError } from '../events/HarnessError';
import type { BaseEvent, Draft, EventMetadata, HarnessEvent } from '../events/HarnessEvent';
import { KeyedState } from './KeyedState';
import type { Run } from './Run';
import { UnboundObservable } from './UnboundObservable';

export interface ScopeOptions {
  /** A `group` only owns its children. It has no span of its own. */
  kind: 'run' | 'phase' | 'task' | 'call' | 'check' | 'group';
  name?: string;
  sessionId?: string;
  /** Relative to the parent's directory. */
  cwd?: string;
  /** Its programs may use the files until its teardown has ended. See `Run.stoppedProgramsGone$`. */
  usesFiles?: boolean;
}

/** How the work of a scope ended. */
export type Outcome<T> =
  { status: 'complete'; data: T | undefined } | { status: 'failed'; error: Error; cancelled?: true };

/** The work of a scope, and what happens as the scope opens and closes. */
export interface Lifecycle<T> {
  start?(scope: Scope): void;
  work(scope: Scope): Observable<T>;
  /** Called exactly once, after the scope's children have closed. */
  end?(scope: Scope, outcome: Outcome<T>): void;
}

interface PublishOptions {
  source?: string;
  /** More fields for the event. They never replace one that it has. */
  fields?: object;
  labels?: Pick<EventMetadata, 'sessionId' | 'importance'>;
}

/** Past this, a closed scope stops answering new work, or `retry()` without a limit would spin for ever. */
const MAX_REFUSALS = 10_000;

/** Where a pipeline was subscribed. */
export interface Owner {
  readonly scope: Scope;
  /** If the pipeline is the source of a `share()`, the Subject that it feeds. */
  readonly shared?: Subject<unknown>;
}

/** The property under which a subscriber keeps its `Owner`. */
export const OWNER = Symbol('owner');

const asyncContext = new AsyncLocalStorage<Scope>();

/** The scope in which the calling code runs, across `await` and timers. */
export function currentScope(): Scope | undefined {
  return asyncContext.getStore();
}

/**
 * A scope owns what starts in it. The run, its phases, tasks, calls and checks nest, and none outlives its parent.
 * A scope closes when its work ends, when its subscriber leaves, or when it is cancelled, whichever comes first.
 */
export class Scope extends KeyedState {
  readonly metadata: EventMetadata;
  readonly cwd: string;
  private lifecycle?: Lifecycle<unknown>;
  private subscriber?: Subscriber<unknown>;
  private work?: Subscription;
  private children?: Set<Scope>;
  private controller?: AbortController;
  private lastValue?: unknown;
  private valuesInDelivery = 0;
  private result?: Outcome<unknown>;
  private cancelReason?: Error;
  private hasCalledEnd = false;
  private refusals = 0;

  constructor(
    readonly run: Run,
    readonly parent: Scope | undefined,
    readonly options: ScopeOptions,
  ) {
    super();
    const inherited = parent?.cwd ?? run.cwd;
    this.cwd = options.cwd === undefined ? inherited : resolve(inherited, options.cwd);
    this.metadata =
      parent && options.kind === 'group' ? parent.metadata : createMetadata(run, parent, options);
  }

  get started(): boolean {
    return this.lifecycle !== undefined;
  }

  get closed(): boolean {
    return this.result !== undefined;
  }

  /** How its work ended, once it has closed. */
  get outcome(): Outcome<unknown> | undefined {
    return this.result;
  }

  /** Why the work in it is cancelled. Set if it failed, was cancelled, or closed with children still open. */
  get reason(): Error | undefined {
    return this.cancelReason;
  }

  /** Aborts with `reason`. It is made on first use, since it is costly and most scopes never need one. */
  get signal(): AbortSignal {
    if (!this.controller) {
      this.controller = new AbortController();
      if (this.reason) this.controller.abort(this.reason);
    }
    return this.controller.signal;
  }

  /** This scope, or once it has closed, the nearest one above it that has not. */
  get nearestOpen(): Scope {
    return this.closed && this.parent ? this.parent.nearestOpen : this;
  }

  /** The open scopes inside this one, each before its own children. */
  *descendants(): Generator<Scope> {
    for (const child of this.children ?? []) {
      if (child.closed) continue;
      yield child;
      yield* child.descendants();
    }
  }

  /** Runs `work`, and all that it goes on to start, in this scope. */
  enter<T>(work: () => T): T {
    return asyncContext.run(this, work);
  }

  /** Adds the common fields to an event, and puts it on the bus. */
  publish(draft: Draft, { source = 'Harness', fields, labels }: PublishOptions = {}): void {
    const { type, topic } = draft;
    const metadata = labels ? { ...this.metadata, ...labels } : this.metadata;
    const event = { type, topic, seq: 0, timestamp: this.run.now(), source, metadata };
    const isDraftFlat = addMissing(event, draft, fields);
    const areFieldsFlat = addMissing(event, fields);
    // A flat event holds no error, so it is spared the cost of a toJSON.
    this.run.bus.publish((isDraftFlat && areFieldsFlat ? event : keepErrorsInJson(event)) as HarnessEvent);
  }

  /** Keeps the run from settling until this scope's `teardown` has. */
  hold(teardown: PromiseLike<unknown>): void {
    this.run.hold(teardown, this);
  }

  /** Runs work in a new child of this scope. A closed scope refuses it, with an error to the subscriber. */
  startChild<T>(options: ScopeOptions, lifecycle: Lifecycle<T>, subscriber: Subscriber<T>): void {
    if (!this.closed) {
      const child = new Scope(this.run, this, options);
      (this.children ??= new Set()).add(child);
      child.start(lifecycle, subscriber);
    } else if (this.refusals++ < MAX_REFUSALS)
      subscriber.error(this.reason ?? cancellation('the run is over'));
  }

  /** Runs this scope's work, and passes what it emits on to the subscriber. Call it once. */
  start<T>(lifecycle: Lifecycle<T>, subscriber: Subscriber<T>): void {
    this.lifecycle = lifecycle;
    this.subscriber = subscriber;
    subscriber.add(() => this.closed || this.closeEarly(this.parent?.reason));
    this.enter(() => {
      try {
        lifecycle.start?.(this);
      } catch (error) {
        return this.fail(error);
      }
      if (this.closed) return;
      new UnboundObservable<T>((inner: Subscriber<T> & { [OWNER]?: Owner }) => {
        inner[OWNER] = { scope: this };
        this.work = inner;
        lifecycle.work(this).subscribe(inner);
      }).subscribe({
        next: (value) => this.deliver(value),
        error: (error) => this.fail(error),
        complete: () => this.complete(),
      });
    });
  }

  /** Closes the scope from outside. Its subscriber gets `reason` as an error. */
  cancel(reason: Error): void {
    if (!this.started) return;
    const wasOpen = !this.closed;
    this.closeEarly(reason);
    if (wasOpen) tearDown(() => this.inParent(() => this.subscriber?.error(reason)));
  }

  private deliver(value: unknown): void {
    this.lastValue = value;
    this.valuesInDelivery++;
    this.inParent(() => this.subscriber?.next(value));
    this.valuesInDelivery--;
  }

  private fail(thrown: unknown): void {
    const error = toError(thrown);
    this.close({ status: 'failed', error }, cancellation(`the ${this.options.kind} around it failed`, error));
    this.inParent(() => this.subscriber?.error(thrown));
  }

  private complete(): void {
    this.close({ status: 'complete', data: this.lastValue });
    // The closing event can stop the run, as when it cannot be recorded.
    const reason = this.parent?.reason;
    this.inParent(() => (reason ? this.subscriber?.error(reason) : this.subscriber?.complete()));
  }

  private closeEarly(reason?: Error): void {
    // A subscriber that leaves while it is given a value, as take(1) does, got what it came for.
    if (this.valuesInDelivery > 0) return this.close({ status: 'complete', data: this.lastValue });
    const error = reason ?? cancellation('its subscriber left');
    this.close({ status: 'failed', error, cancelled: true }, error);
  }

  // A teardown or a handler may abort the run halfway through this, so each line is safe to run again.
  private close(outcome: Outcome<unknown>, reason?: Error): void {
    if (!this.result) [this.result, this.cancelReason] = [outcome, reason];
    tearDown(() => this.work?.unsubscribe());
    for (const child of this.children ?? [])
      child.cancel((this.cancelReason ??= cancellation(`the ${this.options.kind} around it ended first`)));
    if (this.reason) this.controller?.abort(this.reason);
    this.parent?.children?.delete(this);
    if (this.hasCalledEnd) return;
    this.hasCalledEnd = true;
    this.lifecycle?.end?.(this, this.result);
  }

  // What the subscriber goes on to start must not become a child of this scope.
  private inParent(notify: () => void): void {
    if (this.parent) this.parent.enter(notify);
    else notify();
  }
}

/** Runs a teardown. One that throws is logged, or it would leave the scopes around it open and the run hanging. */
export const tearDown = guarded((teardown: () => void) => teardown(), 'A teardown');

/** The error of work that was cut short. */
export function cancellation(why: string, cause?: unknown): HarnessError {
  return new HarnessError('CANCELLED', `This work was cancelled: ${why}.`, { cause });
}

function createMetadata(run: Run, parent: Scope | undefined, options: ScopeOptions): EventMetadata {
  const above = parent?.metadata;
  const phase = options.kind === 'phase' ? options.name : above?.phase;
  const taskId = options.kind === 'task' ? options.name : above?.taskId;
  const metadata: { -readonly [K in keyof EventMetadata]: EventMetadata[K] } = {
    runId: run.id,
    spanId: run.nextSpanId(),
  };
  if (above) metadata.parentSpanId = above.spanId;
  if (phase !== undefined) metadata.phase = phase;
  if (taskId !== undefined) metadata.taskId = taskId;
  if (options.sessionId !== undefined) metadata.sessionId = options.sessionId;
  return metadata;
}

/** Adds to an event the fields that it does not have yet. Tells whether they are flat: plain, with no object but `except`. */
function addMissing(event: BaseEvent, fields: unknown, except?: object): boolean {
  if (!isObject(fields)) return true;
  let isFlat = fields.constructor === Object;
  for (const key of Object.keys(fields)) {
    const value = fields[key];
    if (isObject(value) && value !== except) isFlat = false;
    if (!Object.hasOwn(event, key) && key !== '__proto__') (event as unknown as typeof fields)[key] = value;
  }
  return isFlat;
}
