import { defer, map, type OperatorFunction } from 'rxjs';
import type { HarnessEvent } from '../../events/HarnessEvent';
import { RunOverview } from './RunOverview';
import type { TaskOverview } from './TaskTable';

export interface EventInRun {
  event: HarnessEvent;
  /** The innermost task that the event belongs to. */
  task?: Readonly<TaskOverview>;
  /** The same object each time, brought up to this event. */
  run: RunOverview;
}

/** Pairs each event with its task, and with how the run stands. */
export function withOverview(): OperatorFunction<HarnessEvent, EventInRun> {
  return (events$) =>
    defer(() => {
      const run = new RunOverview();
      return events$.pipe(map((event) => ({ event, task: run.add(event), run })));
    });
}
