import { defer, filter, map, type OperatorFunction } from 'rxjs';
import type { HarnessEvent } from '../events/HarnessEvent';
import { ENDINGS, OPENINGS } from '../events/Selector';

/** How far the tasks of a run have come. */
export interface Progress {
  /** The tasks that `harness:plan` announced, and any others that have started. */
  total: number;
  completed: number;
  failed: number;
  /** The ids of the tasks that are running. */
  readonly running: readonly string[];
}

/** A running task. `order` counts the starts before it. */
interface RunningTask {
  id: string;
  order: number;
  isPlanned: boolean;
}

/** A linked list of the tasks that ended after a report. With it, an old report can still list its running tasks. */
interface Ended {
  next?: Ended & { task: RunningTask };
}

/**
 * Counts tasks as they are planned, start and end. A failed task that starts again counts once, and
 * an unplanned task inside another does not count, at any depth.
 *
 * @example
 * events$.pipe(progress(), map(({ completed, total }) => `${completed}/${total}`))
 */
export function progress(): OperatorFunction<HarnessEvent, Progress> {
  return (events$) =>
    defer(() => {
      const [planned, failedPlanned, failedUnplanned] = [new Multiset(), new Multiset(), new Multiset()];
      const running = new Map<string, RunningTask>();
      /** The open spans that lie inside a task. Calls are among them, since a runner can start a task. */
      const nested = new Set<string>();
      let [total, completed, starts] = [0, 0, 0];
      let latest: Ended = {};

      const updateCounts = (event: HarnessEvent): boolean => {
        const { spanId, parentSpanId = '' } = event.metadata;
        if (OPENINGS.has(event.topic) && (running.has(parentSpanId) || nested.has(parentSpanId)))
          nested.add(spanId);
        else if (ENDINGS.has(event.topic)) nested.delete(spanId);

        if (event.topic === 'harness:plan') {
          for (const id of event.tasks) planned.add(id);
          total += event.tasks.length;
        } else if (event.topic === 'task:start') {
          const isPlanned = planned.take(event.id) || failedPlanned.take(event.id);
          if (!isPlanned && nested.has(spanId)) return false;
          if (!isPlanned && !failedUnplanned.take(event.id)) total++;
          running.set(spanId, { id: event.id, order: starts++, isPlanned });
        } else if (event.topic === 'task:complete' || event.topic === 'task:failed') {
          const task = running.get(spanId);
          if (!task) return false;
          running.delete(spanId);
          latest.next = { task };
          latest = latest.next;
          if (event.topic === 'task:complete') completed++;
          else (task.isPlanned ? failedPlanned : failedUnplanned).add(event.id);
        } else return false;
        return true;
      };
      return events$.pipe(
        filter(updateCounts),
        map(() => {
          const [since, started] = [latest, starts];
          // Built only when read: a copy for every report is quadratic when many tasks are open at once.
          return {
            total,
            completed,
            failed: failedPlanned.size + failedUnplanned.size,
            get running() {
              return runningAtReport(since, started, running);
            },
          };
        }),
      );
    });
}

function runningAtReport(since: Ended, starts: number, running: Map<string, RunningTask>): string[] {
  const tasks = [...running.values()];
  for (let ended = since.next; ended; ended = ended.next) tasks.push(ended.task);
  return tasks
    .filter(({ order }) => order < starts)
    .sort((a, b) => a.order - b.order)
    .map(({ id }) => id);
}

/** A set of ids that counts repeats. */
class Multiset {
  private readonly counts = new Map<string, number>();
  size = 0;

  add(id: string): void {
    this.counts.set(id, (this.counts.get(id) ?? 0) + 1);
    this.size++;
  }

  take(id: string): boolean {
    const count = this.counts.get(id);
    if (!count) return false;
    if (count > 1) this.counts.set(id, count - 1);
    else this.counts.delete(id);
    this.size--;
    return true;
  }
}
