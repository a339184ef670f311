// The terminal, the timeline page and the report all count with this. It must import nothing from Node.
import { callKind } from '../../events/callKinds';
import { codeOf } from '../../events/errorCodes';
import type {
  EarlierParts,
  HarnessCompleteEvent,
  HarnessErrorEvent,
  HarnessEvent,
  QuestionEvent,
  StatusEvent,
  TaskEvent,
} from '../../events/HarnessEvent';
import { addToTally, NOTHING_USED, type Tally } from '../../events/Tally';
import { whyStopped } from '../whyStopped';
import type { Counts } from './counts';
import { listWaiting, type Outcome, outcomeOf } from './outcome';
import { type TaskOverview, TaskTable, timeOf } from './TaskTable';

/** How a run and each of its tasks stand. It takes one event at a time, and changes in place. */
export class RunOverview {
  name = '';
  outcome: Outcome = 'running';
  closing?: HarnessCompleteEvent | HarnessErrorEvent;
  isPaused = false;
  /** Like `ms` and `startedAt`, it includes the earlier parts of a resumed run. */
  used: Tally = NOTHING_USED;
  startedAt?: number;
  /** The time of the latest event. */
  latest = 0;
  /** The messages of the critical statuses. */
  readonly warnings: string[] = [];

  private readonly table = new TaskTable();
  /** The innermost task of each open span. */
  private readonly bySpan = new Map<string, TaskOverview>();
  private readonly starts = new Map<TaskOverview, number>();
  private readonly reusedCalls = new Set<string>();
  private readonly questionsByStep = new Map<string, QuestionEvent>();
  private readonly waitsBySpan = new Map<string, StatusEvent>();
  /** The tasks that were cancelled since work last started. If the run now stops, that was why. */
  private readonly justCancelled: TaskOverview[] = [];
  private earlier?: EarlierParts;
  private partStartedAt?: number;

  get counts(): Readonly<Counts> {
    return this.table.counts;
  }

  /** In the order in which they were planned or started. `counts` covers those that have `isCounted`. */
  get tasks(): readonly Readonly<TaskOverview>[] {
    return this.table.all;
  }

  /** The open questions, or those at which the run has parked. */
  get questions(): QuestionEvent[] {
    return [...this.questionsByStep.values()];
  }

  get awaitsApproval(): boolean {
    return this.closing?.topic === 'harness:error' && this.closing.code === 'NOT_APPROVED';
  }

  /** The statuses that announce a wait which has not ended by `now`, as for a usage limit. */
  waitsAt(now: number): StatusEvent[] {
    return [...this.waitsBySpan.values()].filter(({ until }) => Number(until) > now);
  }

  /** How long the run has worked as of `now`. The time between its parts does not count. */
  timeAt(now = this.latest): number {
    const end = this.outcome === 'running' ? now : this.latest;
    return (this.earlier?.ms ?? 0) + Math.max(0, end - (this.partStartedAt ?? end));
  }

  /** Returns the innermost task that the event belongs to. */
  add(event: HarnessEvent): Readonly<TaskOverview> | undefined {
    const { spanId, parentSpanId = '' } = event.metadata;
    this.latest = Math.max(this.latest, +event.timestamp);
    this.startedAt ??= this.partStartedAt = this.latest;
    const task = this.bySpan.get(spanId) ?? this.bySpan.get(parentSpanId);
    // An event from `emit` in an older recording may have a name that is built in now.
    if (event.type === event.topic) return task;
    if (event.type === 'agent' && this.waitsBySpan.size > 0) this.waitsBySpan.delete(spanId);

    switch (event.topic) {
      case 'task:start':
        return this.startTask(event, task !== undefined);
      case 'task:complete':
      case 'task:failed':
        if (task && this.bySpan.delete(spanId)) this.endTask(task, event);
        break;
      case 'phase:start':
        if (task) this.bySpan.set(spanId, task);
        break;
      case 'phase:complete':
      case 'phase:failed':
        this.bySpan.delete(spanId);
        break;
      case 'agent:session_start':
        if (task) this.bySpan.set(spanId, task);
        if (event.reused) this.reusedCalls.add(spanId);
        else if (callKind(event).isWork) this.noteNewWork(task);
        break;
      case 'validation:start':
        if (!event.reused) this.noteNewWork(task);
        break;
      case 'agent:session_end': {
        const isReused = this.reusedCalls.delete(spanId);
        if (!(isReused && this.earlier)) this.used = addToTally(this.used, event);
        if (task && !(isReused && task.earlier)) task.used = addToTally(task.used, event);
        this.bySpan.delete(spanId);
        break;
      }
      default:
        this.addRunEvent(event, task);
    }
    return task;
  }

  /** Says that the run's process is gone. A run with no closing event was then killed. */
  markDead(): void {
    if (this.outcome === 'running') this.end('interrupted');
  }

  /** What a resume of this run starts from. */
  toEarlierParts(): EarlierParts {
    const tasks = this.table.all.flatMap((task) => {
      const { id, used, state } = task;
      const passed = state === 'passed' || hasPassedEarlier(task);
      return task.attempts > 0 || task.earlier ? { id, ms: timeOf(task, this.latest), used, passed } : [];
    });
    return {
      startedAt: this.startedAt ?? 0,
      ms: this.timeAt(),
      used: this.used,
      tasks: [...tasks, ...this.table.unreached],
    };
  }

  private addRunEvent(event: HarnessEvent, task: TaskOverview | undefined): void {
    switch (event.topic) {
      case 'harness:start':
        this.name = String(event.name);
        if (!event.earlier) return;
        ({ startedAt: this.startedAt, used: this.used } = this.earlier = event.earlier);
        return this.table.addEarlier(event.earlier.tasks);
      case 'harness:plan':
        return this.table.plan(event);
      case 'harness:status':
        if (event.metadata.importance === 'critical') this.warnings.push(String(event.message));
        if (event.until) this.waitsBySpan.set(event.metadata.spanId, event);
        if (event.task) this.table.settle(event.task.id, event.task.state, event.message);
        if (task && event.attempt) task.attempts = Math.max(task.attempts, event.attempt);
        return;
      case 'harness:command': {
        if (event.kind === 'pause' || event.kind === 'continue') this.isPaused = event.kind === 'pause';
        const toCome = event.kind === 'cancel' && !task && this.table.findToCome(event.taskId);
        return toCome ? this.table.setState(toCome, 'skipped') : undefined;
      }
      case 'harness:question':
        return void this.questionsByStep.set(event.callId, event);
      case 'harness:answer':
        if (codeOf(event.error) !== 'AWAITING_INPUT') this.questionsByStep.delete(event.callId);
        return;
      case 'harness:complete':
      case 'harness:error':
        this.closing = event;
        if (event.topic === 'harness:complete') this.addWaiting(listWaiting(event.result));
        return this.end(outcomeOf(event));
    }
  }

  private startTask(event: TaskEvent, isNested: boolean): TaskOverview {
    const task = this.table.start(String(event.id), isNested);
    const starts = (this.starts.get(task) ?? 0) + 1;
    this.starts.set(task, starts);
    this.bySpan.set(event.metadata.spanId, task);
    this.justCancelled.length = 0;
    task.title = String(event.description ?? task.title);
    task.attempts = Math.max(task.attempts, starts);
    task.runningSince = this.latest;
    return task;
  }

  private endTask(task: TaskOverview, event: TaskEvent): void {
    this.stopClock(task);
    if (event.topic === 'task:complete') {
      this.starts.delete(task);
      // A task can complete with a review that did not pass.
      const { passed, feedback } = Object(event.data) as { passed?: unknown; feedback?: unknown };
      if (passed !== false) return this.table.setState(task, 'passed');
      return this.table.setState(task, 'failed', typeof feedback === 'string' ? feedback : undefined);
    }
    const state = whyStopped(event) ?? 'failed';
    this.table.setState(task, state, state === 'failed' ? String(event.error?.message ?? '') : undefined);
    this.table.allowRetry(task);
    if (state === 'failed' && event.cancelled) this.justCancelled.push(task);
  }

  private noteNewWork(task: TaskOverview | undefined): void {
    this.justCancelled.length = 0;
    if (task) task.isRepeat = false;
  }

  private stopClock(task: TaskOverview): void {
    task.ms = timeOf(task, this.latest);
    task.runningSince = undefined;
  }

  /** An older recording, or a workflow of the user's, names its waiting tasks only in its result. */
  private addWaiting(ids: string[]): void {
    if (this.counts.waiting === 0) for (const id of ids) this.table.settle(id, 'waiting');
  }

  private end(outcome: Outcome): void {
    this.outcome = outcome;
    this.isPaused = false;
    this.waitsBySpan.clear();
    if (outcome !== 'waiting') this.questionsByStep.clear();
    if (outcome === 'stopped' || outcome === 'interrupted')
      for (const task of this.justCancelled) this.table.setState(task, 'stopped');
    // A resume that ends before its plan still has the tasks of its earlier parts. One that selects fewer has those that passed.
    const isUnplanned = outcome !== 'complete' && this.tasks.length === 0;
    for (const { id, passed } of this.table.unreached)
      if (passed || isUnplanned) this.table.settle(id, 'pending');
    for (const task of this.table.all) {
      this.stopClock(task);
      if (task.state === 'running') this.table.setState(task, 'stopped');
      // A resume that ends before it has repeated a task does not undo it.
      const isCutShort = task.state === 'stopped' || (task.state === 'pending' && !task.reason);
      if (isCutShort && hasPassedEarlier(task)) this.table.setState(task, 'passed');
    }
  }
}

function hasPassedEarlier({ earlier, isRepeat }: TaskOverview): boolean {
  return isRepeat && earlier?.passed === true;
}
