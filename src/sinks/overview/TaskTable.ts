import type { EarlierTask, PlanEvent, PlannedTask, TaskState } from '../../events/HarnessEvent';
import { NOTHING_USED, type Tally } from '../../events/Tally';
import { type Counts, NO_TASKS } from './counts';

/** One task across all its attempts. Two tasks with the same id are different objects. */
export interface TaskOverview {
  readonly id: string;
  title: string;
  state: TaskState;
  /** The ids of the tasks that it depends on. */
  readonly dependsOn: readonly string[];
  /** It is a person's task. */
  readonly manual: boolean;
  readonly isPlanned: boolean;
  /** False for an unplanned task inside another. */
  readonly isCounted: boolean;
  /** Why it did not pass, in full. The cause of a failed check is at the end. */
  reason?: string;
  attempts: number;
  /** Like `ms`, it includes the earlier parts of a resumed run. */
  used: Tally;
  /** How long it took. For a task that is running, use `timeOf`. */
  ms: number;
  /** When it last started, for as long as it runs. */
  runningSince?: number;
  /** What earlier parts of the run did about it. */
  readonly earlier?: EarlierTask;
  /** An earlier part worked on it, and this part has made no new call or check for it. */
  isRepeat: boolean;
}

/** How long a task has taken as of `now`. Repeating it for a resume adds nothing. */
export function timeOf({ ms, runningSince, isRepeat }: TaskOverview, now: number): number {
  return runningSince === undefined || isRepeat ? ms : ms + Math.max(0, now - runningSince);
}

const NO_IDS: readonly string[] = [];

/** The tasks of a run, and how many are in each state. It knows which task a start belongs to. */
export class TaskTable {
  /** In the order in which they were planned or started. */
  readonly all: TaskOverview[] = [];
  readonly counts: Counts = { ...NO_TASKS };
  private readonly toCome = new ListsById<TaskOverview>();
  private readonly toRetry = new ListsById<TaskOverview>();
  private readonly earlier = new ListsById<EarlierTask>();

  /** Tasks that are added from now on begin with these figures. */
  addEarlier(tasks: readonly EarlierTask[]): void {
    for (const task of tasks) this.earlier.add(task);
  }

  /** The earlier tasks that this part of the run has not reached. */
  get unreached(): EarlierTask[] {
    return this.earlier.all;
  }

  plan({ tasks, outline }: PlanEvent): void {
    const ids: readonly unknown[] = Array.isArray(tasks) ? tasks : [];
    const planned = Array.isArray(outline)
      ? (outline as PlannedTask[])
      : ids.map((id) => ({ id: String(id) }));
    for (const task of planned) this.toCome.add(this.add(task, { isPlanned: true, isCounted: true }));
  }

  /** The task that now starts. An unplanned start of an id that has failed is a retry. */
  start(id: string, isNested: boolean): TaskOverview {
    const task =
      this.toCome.take(id, ({ state }) => state !== 'waiting') ??
      this.toRetry.take(id, ({ isPlanned, isCounted }) => isPlanned || isCounted !== isNested) ??
      this.add({ id }, { isPlanned: false, isCounted: !isNested });
    this.setState(task, 'running');
    return task;
  }

  allowRetry(task: TaskOverview): void {
    this.toRetry.add(task);
  }

  /** The next planned task of this id that has not started. */
  findToCome(id: string): TaskOverview | undefined {
    return this.toCome.find(id);
  }

  /** For word of a task that is not running. A task that no plan named is added. */
  settle(id: string, state: TaskState, reason?: string): void {
    const task =
      (state === 'passed' ? this.toRetry.take(id) : this.toCome.take(id)) ??
      this.add({ id }, { isPlanned: true, isCounted: true });
    this.setState(task, state, reason);
  }

  setState(task: TaskOverview, state: TaskState, reason?: string): void {
    if (task.isCounted) {
      this.counts[task.state]--;
      this.counts[state]++;
    }
    task.state = state;
    task.reason = reason;
  }

  private add(planned: PlannedTask, kind: Pick<TaskOverview, 'isPlanned' | 'isCounted'>): TaskOverview {
    const { id, title = '', dependsOn = NO_IDS, manual = false, waiting } = planned;
    const earlier = this.earlier.take(id);
    const task: TaskOverview = {
      id,
      title,
      state: waiting ? 'waiting' : 'pending',
      dependsOn,
      manual,
      ...kind,
      attempts: 0,
      used: earlier?.used ?? NOTHING_USED,
      ms: earlier?.ms ?? 0,
      earlier,
      isRepeat: earlier !== undefined,
    };
    this.all.push(task);
    if (task.isCounted) {
      this.counts.total++;
      this.counts[task.state]++;
    }
    return task;
  }
}

/** Items whose ids may repeat. Those of one id are taken in the order in which they were added. */
class ListsById<T extends { readonly id: string }> {
  private readonly lists = new Map<string, T[]>();

  get all(): T[] {
    return [...this.lists.values()].flat();
  }

  add(item: T): void {
    if (!this.lists.get(item.id)?.push(item)) this.lists.set(item.id, [item]);
  }

  find(id: string): T | undefined {
    return this.lists.get(id)?.[0];
  }

  take(id: string, fits: (item: T) => boolean = () => true): T | undefined {
    const list = this.lists.get(id) ?? [];
    const at = list.findIndex(fits);
    if (at < 0) return undefined;
    if (list.length === 1) this.lists.delete(id);
    return list.splice(at, 1)[0];
  }
}
