import { defer, filter, map, type OperatorFunction } from 'rxjs';
import type { HarnessEvent } from '../../events/HarnessEvent';
import { NARRATOR } from '../../events/Tally';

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

/** What is at work, oldest first, each time that this changes. */
export function activities(): OperatorFunction<HarnessEvent, Iterable<Activity>> {
  return (events$) =>
    defer(() => {
      const all = new Map<string | undefined, Activity & { open: number }>();
      const changes = (event: HarnessEvent): boolean => {
        const change = changeOf(event);
        const id = event.metadata.taskId;
        const { opens = 0, ...fields } = change ?? {};
        const activity =
          all.get(id) ?? (opens > 0 ? { id, start: event.timestamp, attempt: 1, open: 0 } : undefined);
        if (!change || !activity) return false;
        all.set(id, { ...activity, ...fields, open: activity.open + opens });
        if (activity.open + opens === 0) all.delete(id);
        return true;
      };
      const view = { [Symbol.iterator]: () => all.values() };
      return events$.pipe(
        filter(changes),
        map(() => view),
      );
    });
}

function changeOf(event: HarnessEvent): (Partial<Activity> & { opens?: number }) | undefined {
  if (event.type === 'agent' && event.agent === NARRATOR) return undefined;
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
