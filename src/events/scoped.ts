import { AsyncResource } from 'node:async_hooks';
import { Observable } from 'rxjs';
import { guarded } from './guarded';
import { FOLDER } from './optionRules';
import { validate } from './refusals';
import { cancellation, type Run, Scope, type ScopeOptions } from './Scope';
import { scopeOf } from './scopeOf';
import { type Lifecycle, Supervision } from './within';

/** Past this, a cancelled scope stops answering: `retry()` without a limit would spin for ever. */
const MAX_REFUSALS = 10_000;
const MAX_DEPTH = 32;

/** Each subscription runs the work in a new child of the subscriber's scope. */
export function scoped<T>(
  run: Run | undefined,
  options: ScopeOptions,
  lifecycle: Lifecycle<T>,
): Observable<T> {
  return new Observable<T>((subscriber) => {
    const parent = scopeOf(run, subscriber);
    onShallowStack(() => {
      if (subscriber.closed) return;
      try {
        validate('cwd', options.cwd, FOLDER);
        if (!parent.closed)
          new Supervision(new Scope(parent.run, parent, options), lifecycle, subscriber).start();
        else if (parent.refusals++ < MAX_REFUSALS)
          subscriber.error(parent.reason ?? cancellation('the run is over'));
      } catch (error) {
        // A start that has waited is on the stack of another subscriber, perhaps of another run.
        if (subscriber.closed) throw error;
        subscriber.error(error);
      }
    });
  });
}

const waiting: (() => void)[] = [];
let depth = 0;

// concatMap subscribes each queued task from inside the end of the one before. When they all end
// synchronously the stack overflows, so deep starts wait until it has unwound: still synchronously.
function onShallowStack(start: () => void): void {
  // Bound, or it would start in the async context of whoever empties the queue.
  if (depth >= MAX_DEPTH || waiting.length > 0) return void waiting.push(AsyncResource.bind(start));
  depth++;
  try {
    runStart(start);
    while (depth === 1 && waiting.length > 0) runStart(waiting.shift() as () => void);
  } finally {
    depth--;
  }
}

// Only the teardown of a subscriber that has ended can still throw, and that must not strand the queue.
const runStart = guarded((start: () => void) => start(), 'A teardown');
