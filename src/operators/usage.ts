import { defer, map, type OperatorFunction } from 'rxjs';
import type { HarnessEvent } from '../events/HarnessEvent';
import { NOTHING_USED, addToTally, type Tally } from '../events/Tally';
import { ofType } from './ofType';

/** What a run has used so far. */
export interface UsageReport {
  total: Tally;
  /** By task id. A call outside any task counts only in the total. */
  readonly tasks: Record<string, Tally>;
}

/** A linked list of the changes after a report. Undoing them gives an old report its own tallies. */
interface Undo {
  next?: Undo & { taskId: string; before: Tally | undefined };
}

/**
 * Running tokens and cost, per task and in total, each time that a call ends.
 *
 * @example
 * events$.pipe(usage(), map(({ total }) => `$${total.costUsd.toFixed(2)}`))
 */
export function usage(): OperatorFunction<HarnessEvent, UsageReport> {
  return (events$) =>
    defer(() => {
      const tasks = new Map<string, Tally>();
      let total = NOTHING_USED;
      let latest: Undo = {};
      return events$.pipe(
        ofType('agent:session_end'),
        map((end) => {
          const { taskId } = end.metadata;
          total = addToTally(total, end);
          if (taskId !== undefined) {
            latest.next = { taskId, before: tasks.get(taskId) };
            latest = latest.next;
            tasks.set(taskId, addToTally(tasks.get(taskId) ?? NOTHING_USED, end));
          }
          const since = latest;
          // Built only when read: a copy for every report would make a long run quadratic.
          return {
            total,
            get tasks() {
              return tasksAtReport(since, tasks);
            },
          };
        }),
      );
    });
}

function tasksAtReport(since: Undo, tasks: Map<string, Tally>): Record<string, Tally> {
  const then = new Map<string, Tally | undefined>();
  for (let undo = since.next; undo; undo = undo.next)
    if (!then.has(undo.taskId)) then.set(undo.taskId, undo.before);
  const entries = [...new Map([...tasks, ...then])];
  return Object.fromEntries(entries.filter((entry): entry is [string, Tally] => entry[1] !== undefined));
}
