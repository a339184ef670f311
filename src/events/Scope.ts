import { AsyncLocalStorage } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';
import { relative, resolve } from 'node:path';
import { asyncScheduler, from, type Observable, of } from 'rxjs';
import { Bus } from './Bus';
import { HarnessError } from './HarnessError';
import type { BaseEvent, Draft, EventMetadata, HarnessEvent } from './HarnessEvent';
import { NARRATOR } from './Tally';

const ambient = new AsyncLocalStorage<Scope>();

/** The scope in which the calling code runs, across `await` and timers. */
export function currentScope(): Scope | undefined {
  return ambient.getStore();
}

/** What the scopes of one run have in common. */
export class Run {
  readonly id: string = randomUUID();
  readonly bus = new Bus();
  /** Teardown that the run must wait for, and whose it is. */
  readonly held = new Map<Promise<void>, Scope>();
  readonly openPhases: Scope[] = [];
  readonly root: Scope;
  /** The scope of another run in which this one was made. */
  readonly madeIn?: Scope;
  /** Its agents are made, but it has not started: nothing may happen in it yet. */
  pending = false;
  spans = 0;
  private lastDate?: Date;

  constructor(readonly cwd: string) {
    const outer = currentScope();
    if (!outer?.closed) this.madeIn = outer;
    this.root = new Scope(this, undefined, { kind: 'run' });
  }

  /** The time, by RxJS's clock. The events of one millisecond share a `Date`, which is as large as they are. */
  now(): Date {
    const time = asyncScheduler.now();
    return this.lastDate?.getTime() === time ? this.lastDate : (this.lastDate = new Date(time));
  }

  /** Emits once the agents and commands that were stopped are gone, and so no longer touch any file. */
  stopped$(): Observable<unknown> {
    const isDying = ({ closed, options: { kind, name } }: Scope): boolean =>
      closed && (kind === 'check' || (kind === 'call' && name !== NARRATOR));
    const dying = [...this.held].filter(([, owner]) => isDying(owner)).map(([gone]) => gone);
    return dying.length > 0 ? from(Promise.all(dying)) : of(undefined);
  }
}

/** What calls and checks need of the worktree that they run in. */
export interface WorktreeLink {
  /** Its merge is recorded. It has no files, and only repeats its events. */
  readonly isFinished: boolean;
  apply(dir: string, patch: string): Promise<void> | undefined;
  /** Why a command may have failed here and not in the user's folder. */
  explain(failure: string): Promise<string | undefined> | undefined;
}

export interface ScopeOptions {
  /** A `group` only owns its children: it has no span of its own, and without a name no place in a path. */
  kind: 'run' | 'phase' | 'task' | 'call' | 'check' | 'group';
  name?: string;
  sessionId?: string;
  /** Relative to the parent's. */
  cwd?: string;
  worktree?: WorktreeLink;
}

interface Stamp {
  source?: string;
  /** More fields, which give way to the draft's. */
  fields?: object;
  labels?: Pick<EventMetadata, 'sessionId' | 'importance'>;
}

/** A scope owns what starts in it. Run, phase, task and call nest, and none outlives its parent. */
export class Scope {
  readonly metadata: EventMetadata;
  readonly cwd: string;
  closed = false;
  /** Set when the scope cut work short. Nothing more may start in it then. */
  reason?: Error;
  /** Ends this scope from outside. Set by whoever runs its work. */
  cancel?: (reason: Error) => void;
  /** Told of each scope that opens directly in this one. */
  onChild?: (child: Scope) => void;
  /** A recording supplies this call, with its narration. */
  replayed = false;
  /** How often work tried to start here after `reason` was set. */
  refusals = 0;
  private children?: Set<Scope>;
  private controller?: AbortController;
  private occurrences?: Map<string, number>;
  private ownPath?: string;

  constructor(
    readonly run: Run,
    readonly parent: Scope | undefined,
    readonly options: ScopeOptions,
  ) {
    const { kind, cwd } = options;
    const inherited = parent?.cwd ?? run.cwd;
    this.cwd = cwd === undefined ? inherited : resolve(inherited, cwd);
    this.metadata = parent && kind === 'group' ? parent.metadata : metadataOf(run, parent, options);
    if (parent) (parent.children ??= new Set()).add(this);
    if (kind === 'phase') run.openPhases.push(this);
    parent?.onChild?.(this);
  }

  /** Made on first use: most scopes never need one, and they are not cheap. */
  get signal(): AbortSignal {
    if (!this.controller) {
      this.controller = new AbortController();
      if (this.reason) this.controller.abort(this.reason);
    }
    return this.controller.signal;
  }

  /** This scope, or once it has closed, the nearest one above that has not. */
  get nearestOpen(): Scope {
    return this.closed && this.parent ? this.parent.nearestOpen : this;
  }

  get worktree(): WorktreeLink | undefined {
    return this.options.worktree ?? this.parent?.worktree;
  }

  /** Its directory as events show it, so that a recording moves between machines. */
  get shownCwd(): string {
    return this.worktree ? '../worktree' : relative(this.run.cwd, this.cwd) || '.';
  }

  /** Runs `work`, and all that it goes on to start, in this scope. */
  enter<T>(work: () => T): T {
    return ambient.run(this, work);
  }

  /** Stamps an event and puts it on the bus. The common fields win a clash. */
  publish(draft: Draft, { source = 'Harness', fields, labels }: Stamp = {}): void {
    const metadata = labels ? { ...this.metadata, ...labels } : this.metadata;
    const event = {
      type: draft.type,
      topic: draft.topic,
      seq: 0,
      timestamp: this.run.now(),
      source,
      metadata,
    };
    this.run.bus.publish(withMissing(withMissing(event, draft), fields));
  }

  /** Keeps the run from settling until `teardown` has: unsubscribing itself cannot be awaited. */
  hold(teardown: PromiseLike<unknown>): void {
    const release = (): void => void this.run.held.delete(held);
    const held = Promise.resolve(teardown).then(release, release);
    this.run.held.set(held, this);
  }

  /** Names the next `name` in this scope, alike in every rerun: `Execution/T1/Coder#2`. */
  pathTo(name: string): string {
    const path = this.nextPathTo(name);
    const { named } = this;
    (named.occurrences ??= new Map()).set(name, (named.occurrences.get(name) ?? 0) + 1);
    return path;
  }

  /** What `pathTo` would give now. */
  nextPathTo(name: string): string {
    const { named } = this;
    // Named on first use, so that a million tasks which make no call cost no memory here.
    named.ownPath ??= named.parent ? `${named.parent.pathTo(String(named.options.name))}/` : '';
    const before = named.occurrences?.get(name);
    return named.ownPath + name.replace(/[%/#]/g, encodeURIComponent) + (before ? `#${before + 1}` : '');
  }

  private get named(): Scope {
    return this.parent && this.options.kind === 'group' && !this.options.name ? this.parent.named : this;
  }

  /** Cancels what still runs in this scope, then leaves the parent. Safe to call again meanwhile. */
  close(): void {
    this.closed = true;
    for (const child of this.children ?? []) {
      child.cancel?.((this.reason ??= cancellation(`the ${this.options.kind} around it ended first`)));
    }
    if (this.reason) this.controller?.abort(this.reason);
    if (this.parent?.children?.delete(this) && this.options.kind === 'phase') {
      this.run.openPhases.splice(this.run.openPhases.lastIndexOf(this), 1);
    }
  }
}

export function cancellation(why: string, cause?: unknown): HarnessError {
  return new HarnessError('CANCELLED', `This work was cancelled: ${why}.`, { cause });
}

function metadataOf(run: Run, parent: Scope | undefined, options: ScopeOptions): EventMetadata {
  const above = parent?.metadata;
  const phase = options.kind === 'phase' ? options.name : above?.phase;
  const taskId = options.kind === 'task' ? options.name : above?.taskId;
  const metadata: { -readonly [K in keyof EventMetadata]: EventMetadata[K] } = {
    runId: run.id,
    spanId: String(run.spans++),
  };
  if (above) metadata.parentSpanId = above.spanId;
  if (phase !== undefined) metadata.phase = phase;
  if (taskId !== undefined) metadata.taskId = taskId;
  if (options.sessionId !== undefined) metadata.sessionId = options.sessionId;
  return metadata;
}

/** Adds to an event the fields that it does not have yet. */
export function withMissing(event: BaseEvent, fields: unknown): HarnessEvent {
  const fuller = event as unknown as Record<string, unknown>;
  for (const key of typeof fields === 'object' && fields ? Object.keys(fields) : []) {
    if (!Object.hasOwn(event, key) && key !== '__proto__') fuller[key] = (fields as typeof fuller)[key];
  }
  return event as HarnessEvent;
}
