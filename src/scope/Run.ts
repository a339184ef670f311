import { randomUUID } from 'node:crypto';
import { asyncScheduler, concatMap, defer, EMPTY, from, type Observable, of } from 'rxjs';
import { Bus } from '../events/Bus';
import { guarded, isPromiseLike } from '../events/guarded';
import { KeyedState } from './KeyedState';
import { currentScope, Scope } from './Scope';

/** What the scopes of one run share: the bus, state by key, and the teardown that the run must wait for. */
export class Run extends KeyedState {
  readonly id: string = randomUUID();
  readonly bus = new Bus();
  /** The scope of the whole run. */
  readonly root: Scope;
  /** For a run that was made inside another, the scope there. */
  readonly outerScope?: Scope;
  /** May give a task something to wait for before it starts. If that fails, the task fails with no event. */
  gateTask?: (parent: Scope, id: string) => Observable<never> | undefined;
  /** Is told of each task before its work begins, and may cancel it. A key would be too slow for the `fan` benchmark. */
  onTaskStart?: (task: Scope) => void;
  /** Lets a replay keep a task open until its recorded `cancel` comes. */
  wrapTaskWork?: <T>(task: Scope, work$: Observable<T>) => Observable<T>;
  private readonly teardowns = new Set<Promise<void>>();
  /** The teardowns of calls and checks. They are kept apart, since a resume can hold thousands of others. */
  private readonly programs = new Map<Promise<void>, Scope>();
  private spans = 0;
  private lastDate?: Date;

  constructor(readonly cwd: string) {
    super();
    const outer = currentScope();
    if (!outer?.closed) this.outerScope = outer;
    this.root = new Scope(this, undefined, { kind: 'run' });
  }

  /** How many spans the run has opened. */
  get spanCount(): number {
    return this.spans;
  }

  /** The time by RxJS's clock. Reuses one `Date` per millisecond, which the `fan` and `emit` benchmarks need. */
  now(): Date {
    const time = asyncScheduler.now();
    return this.lastDate?.getTime() === time ? this.lastDate : (this.lastDate = new Date(time));
  }

  nextSpanId(): string {
    return String(this.spans++);
  }

  /** Calls `cleanUp` after the run's last event. If it returns a promise, the run waits for that. */
  onClose(cleanUp: () => unknown): void {
    const complete = guarded<void>(() => {
      const result = cleanUp();
      if (isPromiseLike(result)) this.hold(result);
    }, 'A teardown');
    this.bus.events$.subscribe({ complete });
  }

  /** Keeps the run from settling until `teardown` has. Unsubscribing itself cannot be awaited. */
  hold(teardown: PromiseLike<unknown>, owner = this.root): void {
    const release = (): void => void (this.teardowns.delete(held), this.programs.delete(held));
    const held = Promise.resolve(teardown).then(release, release);
    this.teardowns.add(held);
    if (owner.options.usesFiles) this.programs.set(held, owner);
  }

  /** Completes once all teardown has ended, and any that it started. With none, it touches no promise. */
  teardownEnded$(): Observable<never> {
    return defer(() =>
      this.teardowns.size === 0
        ? EMPTY
        : from(Promise.all(this.teardowns)).pipe(concatMap(() => this.teardownEnded$())),
    );
  }

  /** Emits once the agents and commands that were stopped are gone, and so no longer touch any file. */
  stoppedProgramsGone$(): Observable<unknown> {
    const dying = [...this.programs].flatMap(([gone, { closed }]) => (closed ? gone : []));
    return dying.length > 0 ? from(Promise.all(dying)) : of(undefined);
  }
}
