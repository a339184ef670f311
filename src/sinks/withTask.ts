import { defer, map, type OperatorFunction } from 'rxjs';
import type { HarnessEvent } from '../events/HarnessEvent';
import { ENDINGS, OPENINGS } from '../events/Selector';

/** One task, through all its attempts. Two that share an id are two objects. */
export interface TaskIdentity {
  readonly id: string;
}

/** Pairs each event with the innermost task that it is in. A failed id that starts again unplanned is a retry. */
export function withTask(): OperatorFunction<HarnessEvent, [HarnessEvent, TaskIdentity | undefined]> {
  return (events$) =>
    defer(() => {
      const bySpan = new Map<string, TaskIdentity>();
      const planned = new Map<string, number>();
      const failed = new Map<string, TaskIdentity[]>();

      const begin = (id: string): TaskIdentity => {
        const toCome = planned.get(id) ?? 0;
        if (toCome > 1) planned.set(id, toCome - 1);
        else planned.delete(id);
        return (toCome === 0 ? failed.get(id)?.pop() : undefined) ?? { id };
      };

      return events$.pipe(
        map((event): [HarnessEvent, TaskIdentity | undefined] => {
          const { spanId, parentSpanId = '' } = event.metadata;
          if (event.topic === 'harness:plan')
            for (const id of event.tasks) planned.set(id, (planned.get(id) ?? 0) + 1);
          const task =
            event.topic === 'task:start' ? begin(event.id) : (bySpan.get(spanId) ?? bySpan.get(parentSpanId));
          if (!task) return [event, task];

          if (OPENINGS.has(event.topic)) bySpan.set(spanId, task);
          if (ENDINGS.has(event.topic)) bySpan.delete(spanId);
          if (event.topic === 'task:failed' && !failed.get(task.id)?.push(task)) failed.set(task.id, [task]);
          return [event, task];
        }),
      );
    });
}
