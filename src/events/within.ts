import { Observable, type Observer, type Subscriber, type Subscription } from 'rxjs';
import { guarded } from './guarded';
import { toError } from './HarnessError';
import { cancellation, type Scope } from './Scope';
import { claim } from './scopeOf';

/** How the work of a scope ended. */
export type Outcome<T> =
  { status: 'complete'; data: T | undefined } | { status: 'failed'; error: Error; cancelled?: true };

/** The work of a scope, and the events that open and close it. */
export interface Lifecycle<T> {
  start?(scope: Scope): void;
  work(scope: Scope): Observable<T>;
  end?(scope: Scope, outcome: Outcome<T>): void;
}

/** Runs work in a new scope, and closes that scope exactly once, after its children. Subscribe once. */
export function within<T>(scope: Scope, lifecycle: Lifecycle<T>): Observable<T> {
  return new Observable<T>((subscriber) => new Supervision(scope, lifecycle, subscriber).start());
}

/** Stands between the work of a scope and its subscriber, and ends the scope for whichever stops first. */
export class Supervision<T> implements Observer<T> {
  private work?: Subscription;
  private data?: T;
  private handingOver = 0;
  private outcome?: Outcome<T>;
  private announced = false;

  constructor(
    private readonly scope: Scope,
    private readonly lifecycle: Lifecycle<T>,
    private readonly subscriber: Subscriber<T>,
  ) {}

  start(): void {
    const { scope, lifecycle } = this;
    scope.cancel = (reason) => this.cancel(reason);
    this.subscriber.add(this);
    scope.enter(() => {
      try {
        lifecycle.start?.(scope);
      } catch (error) {
        return this.error(error);
      }
      if (this.outcome) return;
      new Observable<T>((inner) => {
        claim((this.work = inner), scope);
        lifecycle.work(scope).subscribe(inner);
      }).subscribe(this);
    });
  }

  next(value: T): void {
    this.data = value;
    this.handingOver++;
    this.outside(() => this.subscriber.next(value));
    this.handingOver--;
  }

  error(thrown: unknown): void {
    const error = toError(thrown);
    this.end(
      { status: 'failed', error },
      cancellation(`the ${this.scope.options.kind} around it failed`, error),
    );
    this.outside(() => this.subscriber.error(thrown));
  }

  complete(): void {
    this.end({ status: 'complete', data: this.data });
    // Announcing the end can stop the run, as a failed write of its recording does.
    const stopped = this.scope.parent?.reason;
    this.outside(() => (stopped ? this.subscriber.error(stopped) : this.subscriber.complete()));
  }

  cancel(reason: Error): void {
    const isFirst = !this.outcome;
    this.leave(reason);
    if (isFirst) tearDown(() => this.outside(() => this.subscriber.error(reason)));
  }

  unsubscribe(): void {
    if (!this.outcome) this.leave(this.scope.parent?.reason);
  }

  // A subscriber that leaves while it is handed a value, as take(1) does, got what it came for.
  private leave(reason?: Error): void {
    if (this.handingOver > 0) return this.end({ status: 'complete', data: this.data });
    const error = reason ?? cancellation('its subscriber left');
    this.end({ status: 'failed', error, cancelled: true }, error);
  }

  // Teardown and handlers may abort the run halfway through this, so every step can be re-entered.
  private end(outcome: Outcome<T>, reason?: Error): void {
    if (!this.outcome) {
      this.outcome = outcome;
      this.scope.closed = true;
      this.scope.reason = reason;
    }
    tearDown(() => this.work?.unsubscribe());
    this.scope.close();
    if (this.announced) return;
    this.announced = true;
    this.lifecycle.end?.(this.scope, this.outcome);
  }

  // Downstream work must not start as a child of this scope.
  private outside(notify: () => void): void {
    if (this.scope.parent) this.scope.parent.enter(notify);
    else notify();
  }
}

// A teardown that throws must not leave the scopes around it open, and the run hanging.
const tearDown = guarded((step: () => void) => step(), 'A teardown');
