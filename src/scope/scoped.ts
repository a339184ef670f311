import { AsyncResource } from 'node:async_hooks';
import { concat, EMPTY, fromEvent, type Observable, of, type Subscription } from 'rxjs';
import { abortError } from '../events/HarnessError';
import { FOLDER } from '../options/rules';
import { validate } from '../options/validate';
import { requireScope } from './findScope';
import type { Run } from './Run';
import { type Lifecycle, type Scope, type ScopeOptions, tearDown } from './Scope';
import { UnboundObservable } from './UnboundObservable';

/** Each subscription runs the work in a new child of the subscriber's scope. With `isGated`, it first passes `Run.gateTask`. */
export function scoped<T>(
  run: Run | undefined,
  options: ScopeOptions,
  lifecycle: Lifecycle<T> & { isGated?: true },
): Observable<T> {
  return new UnboundObservable<T>((subscriber) => {
    const parent = requireScope(run, subscriber);
    onShallowStack(() => {
      if (subscriber.closed) return;
      try {
        if (options.cwd !== undefined) validate(options, { cwd: FOLDER });
        const gate$ = lifecycle.isGated && parent.run.gateTask?.(parent, String(options.name));
        if (!gate$) return parent.startChild(options, lifecycle, subscriber);
        const start$ = new UnboundObservable<T>((inner) => parent.startChild(options, lifecycle, inner));
        parent.enter(() => concat(gate$, start$).subscribe(subscriber));
      } catch (error) {
        // A start that has waited is on the stack of another subscriber, perhaps of another run.
        if (subscriber.closed) throw error;
        subscriber.error(error);
      }
    });
  });
}

/** Cancels the scope when the signal aborts, or at once if it has. */
export function cancelOn(signal: AbortSignal | undefined, scope: Scope): Subscription {
  const aborted$ = !signal ? EMPTY : signal.aborted ? of(new Event('abort')) : fromEvent(signal, 'abort');
  return aborted$.subscribe(() => scope.cancel(abortError(signal?.reason)));
}

const MAX_DEPTH = 32;
const waiting: (() => void)[] = [];
let depth = 0;

// concatMap subscribes each queued task from inside the end of the one before. When they all end
// synchronously the stack overflows, so deep starts wait until it has unwound: still synchronously.
function onShallowStack(start: () => void): void {
  // Bound, or it would start in the async context of whoever empties the queue.
  if (depth >= MAX_DEPTH || waiting.length > 0) return void waiting.push(AsyncResource.bind(start));
  depth++;
  try {
    // Only the teardown of a subscriber that has ended can still throw here, and that must not strand the queue.
    tearDown(start);
    while (depth === 1 && waiting.length > 0) tearDown(waiting.shift() as () => void);
  } finally {
    depth--;
  }
}
