import { defer, filter, map, type OperatorFunction } from 'rxjs';
import { callKind } from '../../events/callKinds';
import type { HarnessEvent } from '../../events/HarnessEvent';
import { type TaskIdentity, withTask } from '../withTask';

/** A task at work, or the calls and checks that are in no task. */
export interface Activity {
  id?: string;
  description?: string;
  start: Date;
  attempt: number;
  /** The agent or the command at work. */
  doing?: string;
  narrative?: string;
  /** The end of a wait. */
  until?: Date;
}

/** What is at work, oldest first. */
export type Work = ReadonlyMap<unknown, Activity>;

/** Gives the same map each time that it changes. */
export function activities(): OperatorFunction<HarnessEvent, Work> {
  return (events$) =>
    defer(() => {
      const all = new Map<TaskIdentity | undefined, Activity & { open: number }>();
      const changes = ([event, task]: [HarnessEvent, TaskIdentity | undefined]): boolean => {
        const change = changeOf(event);
        const { opens = 0, ...fields } = change ?? {};
        const activity =
          all.get(task) ??
          (opens > 0 ? { id: task?.id, start: event.timestamp, attempt: 1, open: 0 } : undefined);
        if (!change || !activity) return false;
        all.set(task, { ...activity, ...fields, open: activity.open + opens });
        if (activity.open + opens === 0) all.delete(task);
        return true;
      };
      return events$.pipe(
        withTask(),
        filter(changes),
        map(() => all),
      );
    });
}

function changeOf(event: HarnessEvent): (Partial<Activity> & { opens?: number }) | undefined {
  if (event.type === 'agent' && !callKind(event).isStep) return undefined;
  switch (event.topic) {
    case 'task:start':
      return { opens: 1, description: event.description };
    case 'agent:session_start':
      return { opens: 1, doing: event.agent };
    case 'validation:start':
      return { opens: 1, doing: `$ ${event.command}` };
    case 'task:complete':
    case 'task:failed':
    case 'agent:session_end':
    case 'validation:complete':
      return { opens: -1, doing: undefined, until: undefined };
    case 'agent:narrative':
      return { narrative: event.text };
    case 'harness:status':
      return { ...(event.attempt && { attempt: event.attempt }), ...(event.until && { until: event.until }) };
    default:
      return undefined;
  }
}
