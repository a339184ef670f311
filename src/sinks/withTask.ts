import { defer, map, type OperatorFunction } from 'rxjs';
import type { HarnessEvent } from '../events/HarnessEvent';
import { ENDINGS, OPENINGS } from '../events/Selector';

/** One task across all its attempts. Two tasks with the same id are different objects. */
export interface TaskIdentity {
  readonly id: string;
}

export type EventWithTask = [HarnessEvent, TaskIdentity | undefined];

/** Pairs each event with its innermost task. An unplanned start of an id that has failed counts as a retry. */
export function withTask(): OperatorFunction<HarnessEvent, EventWithTask> {
  return (events$) =>
    defer(() => {
      const bySpan = new Map<string, TaskIdentity>();
      const planned = new Map<string, number>();
      const failed = new Map<string, TaskIdentity[]>();

      const identify = (id: string): TaskIdentity => {
        const remaining = planned.get(id) ?? 0;
        if (remaining > 1) planned.set(id, remaining - 1);
        else planned.delete(id);
        return (remaining === 0 ? failed.get(id)?.pop() : undefined) ?? { id };
      };

      return events$.pipe(
        map((event): EventWithTask => {
          const { spanId, parentSpanId = '' } = event.metadata;
          if (event.topic === 'harness:plan')
            for (const id of event.tasks) planned.set(id, (planned.get(id) ?? 0) + 1);
          const task =
            event.topic === 'task:start'
              ? identify(event.id)
              : (bySpan.get(spanId) ?? bySpan.get(parentSpanId));
          if (!task) return [event, task];

          if (OPENINGS.has(event.topic)) bySpan.set(spanId, task);
          if (ENDINGS.has(event.topic)) bySpan.delete(spanId);
          if (event.topic === 'task:failed' && !failed.get(task.id)?.push(task)) failed.set(task.id, [task]);
          return [event, task];
        }),
      );
    });
}
