import { Observable, type Subscription } from 'rxjs';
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

// A teardown that throws must not leave the scopes around it open, and the run hanging.
const tearDown = guarded((step: () => void) => step(), 'A teardown');

/** Runs work in a new scope, and closes that scope exactly once, after its children. Subscribe once. */
export function within<T>(scope: Scope, lifecycle: Lifecycle<T>): Observable<T> {
  return new Observable<T>((subscriber) => {
    let work: Subscription | undefined;
    let data: T | undefined;
    let handingOver = 0;
    let outcome: Outcome<T> | undefined;
    let announced = false;

    // Downstream work must not start as a child of this scope.
    const outside = (notify: () => void): void => (scope.parent ? scope.parent.enter(notify) : notify());

    // Teardown and handlers may abort the run halfway through this, so every step can be re-entered.
    const end = (how: Outcome<T>, reason?: Error): void => {
      if (!outcome) [outcome, scope.closed, scope.reason] = [how, true, reason];
      tearDown(() => work?.unsubscribe());
      scope.close();
      if (announced) return;
      announced = true;
      lifecycle.end?.(scope, outcome);
    };

    // A subscriber that leaves while it is handed a value, as take(1) does, got what it came for.
    const leave = (reason: () => Error): void => {
      if (handingOver > 0) return end({ status: 'complete', data });
      const error = reason();
      end({ status: 'failed', error, cancelled: true }, error);
    };

    scope.cancel = (reason) => {
      const first = !outcome;
      leave(() => reason);
      if (first) tearDown(() => outside(() => subscriber.error(reason)));
    };
    subscriber.add(() => {
      if (!outcome) leave(() => scope.parent?.reason ?? cancellation('its subscriber left'));
    });

    scope.enter(() => {
      lifecycle.start?.(scope);
      if (outcome) return;
      new Observable<T>((inner) => {
        claim((work = inner), scope);
        lifecycle.work(scope).subscribe(inner);
      }).subscribe({
        next(value) {
          data = value;
          handingOver++;
          outside(() => subscriber.next(value));
          handingOver--;
        },
        error(thrown: unknown) {
          const error = toError(thrown);
          end({ status: 'failed', error }, cancellation(`the ${scope.options.kind} around it failed`, error));
          outside(() => subscriber.error(thrown));
        },
        complete() {
          end({ status: 'complete', data });
          // Announcing the end can stop the run, as a failed write of its recording does.
          const stopped = scope.parent?.reason;
          outside(() => (stopped ? subscriber.error(stopped) : subscriber.complete()));
        },
      });
    });
  });
}
