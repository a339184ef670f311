import { HarnessError } from '../events/HarnessError';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import { memo, type Memo } from '../steps/Memo';
import { resumedRunIds } from '../steps/Recording';
import { pathOfTask } from '../tasks/listPaths';
import type { BoxStatus, TaskMarks } from '../tasks/TaskMarks';
import type { LiveList } from './LiveList';
import type { TaskTree } from './TaskTree';

/** Knows which tasks are done, and keeps the boxes of the task file in line with that. Only the workflow ticks. */
export class Ticks {
  readonly scope = requireScope();
  /** The files that the list was first read from, and any other that a tick has changed. */
  readonly paths: Set<string>;
  /** The tasks that agents are working on. A change of their status, or a parent's, is taken for an agent's. */
  readonly active = new Set<number>();
  private readonly done: boolean[];
  /** For each group that has been ticked, the members that it then had. */
  private readonly tickedWith = new Map<number, readonly number[]>();
  private readonly tickedBeforeResume: Set<number>;

  /** There is no `file` in a replay that may not change files. */
  constructor(
    private readonly path: string,
    readonly tree: TaskTree,
    private readonly list: LiveList,
    private readonly file?: TaskMarks,
  ) {
    this.paths = new Set(tree.tasks.map((task) => pathOfTask(path, task)));
    const indexes = [...tree.tasks.keys(), ...tree.groups.keys()];
    const isTicked = (at: number): boolean =>
      this.isTickReused(at) &&
      this.tickMemo(at).allRecorded.length > this.tickMemo(at, 'unticked').allRecorded.length;
    for (const at of tree.groups.keys()) {
      const members = this.tickMemo(at).allRecorded.at(-1);
      if (Array.isArray(members)) this.tickedWith.set(at, members);
    }
    this.tickedBeforeResume = new Set(indexes.filter(isTicked).flatMap((at) => this.withMembers(at)));
    this.done = tree.tasks.map((task) => task.status === 'complete');
    for (const at of this.tickedBeforeResume) this.done[at] = true;
  }

  /** The files that the tick of a task can change. Backlog.md renames a file when its title changes. */
  findPaths(index: number): readonly string[] {
    const isKnown = this.paths.has(this.path) || this.isTickReused(index);
    const present = isKnown ? this.list.lastRead.matches : this.list.findAll();
    const tasks = this.findAffected(index);
    const paths = tasks.map((at) => pathOfTask(this.path, present[at] ?? this.tree.at(at)));
    for (const path of paths) this.paths.add(path);
    return paths;
  }

  /** Ticks a task or the members of a group, and each parent that this completes. */
  tick(index: number): void {
    const step = this.tickMemo(index);
    this.scope.enter(() => {
      const { recorded } = step;
      step.runSync(() => {
        if (this.list.isReworded(index)) {
          const message = `${this.tree.at(index).id} was reworded as it passed, so it is not ticked. Resume to have it done with its new words.`;
          throw new HarnessError('TICK_FAILED', message);
        }
        const group = this.tree.groups.get(index);
        const present = Array.isArray(recorded) ? recorded : group && this.list.findMembers(index);
        // With no member left, the tick fails as that of a deleted task does.
        const members = present?.length ? present : (group?.members ?? [index]);
        this.file?.tick(...members);
        if (group) this.tickedWith.set(index, members);
        for (const at of this.withMembers(index)) this.markDone(at, true);
        return group ? members : true;
      });
    });
  }

  /** Takes back the last tick of a task. It is recorded first, since a resume opens the box of a task that is not done. */
  untick(index: number): void {
    const step = this.tickMemo(index, 'unticked');
    const isRepeat = this.scope.enter(() => step.action) === 'reuse';
    this.scope.enter(() => step.runSync(() => true));
    if (isRepeat) return;
    for (const at of this.withMembers(index)) this.tickedBeforeResume.delete(at);
    const opened = this.markOpen([index]);
    if (this.tryReadBoxes()) this.file?.restore((at) => (opened.has(at) ? 'pending' : undefined));
  }

  /** A subtask that was deleted does not hold its parent open, and one that was added does. */
  tickIfSubtasksDone(index: number, { wasSeen = false } = {}): void {
    if (this.done[index] || !this.tree.subtasksOf(index).some((at) => this.done[at])) return;
    // The list has just been read, as the run started or for the tick of a subtask.
    const present = this.list.lastRead;
    const subtasks = this.list.findSubtasks(index, present);
    if (subtasks.length === 0 || !subtasks.every((at) => this.done[at ?? -1])) return;
    const isTicked = present.matches[index]?.status === 'complete';
    if (!isTicked && (wasSeen || !this.list.isReworded(index, present))) this.file?.tick(index);
    this.markDone(index, wasSeen);
  }

  isDone(index: number): boolean {
    return this.done[index] === true;
  }

  wasTickedBeforeResume(index: number): boolean {
    return this.tickedBeforeResume.has(index);
  }

  /** Whether the task's next tick is one that a resume only repeats. */
  isTickReused(index: number): boolean {
    return this.scope.enter(() => this.tickMemo(index).action) === 'reuse';
  }

  /** Whether the run that this one resumes or replays made the task's next tick. */
  isTickRecorded(index: number): boolean {
    return this.scope.enter(() => this.tickMemo(index).recorded) !== undefined;
  }

  /** Undoes what others did to the boxes: done tasks are ticked, and the rest are open. */
  restoreBoxes(includes: (index: number) => boolean = () => true): void {
    const boxes = this.tryReadBoxes();
    // A done task that has been reworded and opened is new work, for the next run.
    const isNew = (at: number): boolean =>
      this.isDone(at) && boxes?.[at] === 'pending' && this.list.isReworded(at);
    const left = new Set([...this.done.keys()].filter(isNew));
    const changed = this.file?.restore(
      (at) => (includes(at) && !left.has(at) ? (this.done[at] ? 'complete' : 'pending') : undefined),
      new Set([...this.active].flatMap((at) => this.findAffected(at))),
    );
    if (changed?.length)
      status(`The box of ${changed.map(({ id }) => id).join(', ')} was put back: only the workflow ticks.`);
  }

  /** For a run that stops early with no agent running. Records that any later change to a box is the user's. */
  handOverToUser(): void {
    this.restoreBoxes();
    memo('left in order').runSync(() => this.scope.run.id);
  }

  /** Marks as done, and returns, those of these tasks that the user ticked while the run was stopped. */
  applyUserTicks(selected: readonly number[]): number[] {
    const lastRunId = resumedRunIds().at(-1);
    const boxes = (lastRunId && this.file?.read()) || [];
    const reopened = [...this.tickedBeforeResume].filter((at) => boxes[at] === 'pending');
    if (reopened.length > 0) {
      const message = `This run finished ${this.tree.idsOf(reopened).join(', ')}, but that box is open again, so the work may be gone. If it is still there, tick the box and resume. If not, start a new run.`;
      throw new HarnessError('INVALID_USAGE', message);
    }
    // After a crash or Ctrl-C there was no hand-over, so a tick can be an agent's.
    const wasHandedOver = memo('left in order').recorded === lastRunId;
    const step = memo<number[] | undefined>('ticked by hand');
    const earlier = step.recorded;
    const isNewlyTicked = (at: number): boolean =>
      wasHandedOver && boxes[at] === 'complete' && !this.done[at];
    // A person who ticks their task has done its subtasks too.
    const isTickedAbove = (at: number): boolean =>
      !this.done[at] &&
      this.tree.ancestorsOf(at).some((above) => this.tree.at(above).manual && isNewlyTicked(above));
    const byHand = selected.filter((at) =>
      earlier?.includes(at) ? boxes[at] !== 'pending' : isNewlyTicked(at) || isTickedAbove(at),
    );
    const implied = new Set(byHand.filter((at) => boxes[at] === 'pending'));
    if (implied.size > 0) this.file?.restore((at) => (implied.has(at) ? 'complete' : undefined));
    step.runSync(() => (earlier || byHand.length > 0 ? byHand : undefined));
    if (byHand.length === 0) return byHand;

    for (const at of byHand) this.done[at] = true;
    const ids = this.tree.idsOf(byHand).join(', ');
    status(`${ids}: ticked by hand, and so passed over.`, { importance: 'critical' });
    return byHand.filter((at) => !this.wasTickedBeforeResume(at));
  }

  /** The done tasks whose boxes are open. `includeRemoved` adds those that are no longer in the file. */
  findUnticked({ includeRemoved = false } = {}): number[] {
    const boxes = this.tryReadBoxes();
    const isUnticked = (at: number): boolean =>
      boxes?.[at] ? boxes[at] === 'pending' : includeRemoved || !boxes;
    return [...this.done.keys()].filter(
      (at) => this.done[at] && (this.tickedWith.get(at) ?? [at]).some(isUnticked),
    );
  }

  hasLostInitialTick(index: number): boolean {
    return this.tree.at(index).status === 'complete' && this.tryReadBoxes()?.[index] === 'pending';
  }

  reopen(indexes: readonly number[], { restoresOtherBoxes }: { restoresOtherBoxes: boolean }): void {
    const opened = this.markOpen(indexes);
    if (this.tryReadBoxes()) this.restoreBoxes((at) => restoresOtherBoxes || opened.has(at));
  }

  private tryReadBoxes(): BoxStatus[] | undefined {
    try {
      return this.file?.read();
    } catch {
      return undefined;
    }
  }

  /** A task or the members of a group, and their parents. */
  private findAffected(index: number): number[] {
    return (this.tree.groups.get(index)?.members ?? [index]).flatMap((at) => [
      at,
      ...this.tree.ancestorsOf(at),
    ]);
  }

  private withMembers(index: number): number[] {
    return [index, ...(this.tickedWith.get(index) ?? [])];
  }

  /** Returns these tasks, their members and their parents. */
  private markOpen(indexes: readonly number[]): Set<number> {
    const opened = new Set(
      indexes.flatMap((at) => this.withMembers(at)).flatMap((at) => [at, ...this.tree.ancestorsOf(at)]),
    );
    for (const at of opened) this.done[at] = false;
    return opened;
  }

  /** `wasSeen` says that an agent has just been told the present words of the task's parents. */
  private markDone(index: number, wasSeen: boolean): void {
    this.done[index] = true;
    const { parent } = this.tree.at(index);
    if (parent !== undefined) this.tickIfSubtasksDone(parent, { wasSeen });
  }

  /** The tick of a group is recorded as its members. */
  private tickMemo(index: number, name: 'ticked' | 'unticked' = 'ticked'): Memo<true | number[]> {
    return memo(name, this.tree.keyOf(index));
  }
}
