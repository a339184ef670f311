import type { Observable } from 'rxjs';
import { isObject, keepErrorsInJson } from '../events/errorsInJson';
import type { Status, TaskEvent } from '../events/HarnessEvent';
import type { Run } from '../scope/Run';
import type { Scope } from '../scope/Scope';
import { scoped } from '../scope/scoped';
import { type Awaitable, awaitable } from './awaitable';

export interface TaskOptions {
  description?: string;
  /** Where its agents work, relative to the enclosing directory. */
  cwd?: string;
}

/**
 * Runs its source as a task: `task:start` on subscription, then `task:complete` with the last value,
 * or `task:failed`. All that happens inside carries the task's id, and ends before the task does.
 *
 * @example
 * agents.coder.execute$(ticket).pipe(timeout(600_000), retry(2), task(ticket.id))
 * await task('T001', ({ signal }) => fetch(url, { signal }))
 */
export const task: Awaitable<TaskOptions> = bindTask(undefined);

/** The `task` operator of one run, or of whichever run it is used in. @internal */
export function bindTask(run: Run | undefined): Awaitable<TaskOptions> {
  return awaitable(
    <T>(id: string, { description, cwd }: TaskOptions = {}) =>
      (source: Observable<T>) =>
        scoped(
          run,
          { kind: 'task', name: id, cwd },
          {
            isGated: true,
            start(scope) {
              scope.run.bus.publish(taskEvent(scope, 'start', id, description));
              scope.run.onTaskStart?.(scope);
            },
            work: (scope) => scope.run.wrapTaskWork?.(scope, source) ?? source,
            end(scope, outcome) {
              const event = Object.assign(taskEvent(scope, outcome.status, id, description), outcome);
              scope.run.bus.publish(event.error || isObject(event.data) ? keepErrorsInJson(event) : event);
            },
          },
        ),
  );
}

const TOPICS = { start: 'task:start', complete: 'task:complete', failed: 'task:failed' };

// One literal is faster than `scope.publish`, which copies fields. The `fan` benchmark needs that.
function taskEvent({ run, metadata }: Scope, status: Status, id: string, description?: string): TaskEvent {
  return {
    type: 'task',
    topic: TOPICS[status],
    seq: 0,
    timestamp: run.now(),
    source: 'Harness',
    metadata,
    status,
    id,
    description,
  } as TaskEvent;
}
