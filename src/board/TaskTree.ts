import { HarnessError } from '../events/HarnessError';
import type { ParsedTask } from '../tasks/ParsedTask';

/** Leaves that are done as one task. It is recorded as that task begins, and so is stored format. */
export interface Group {
  id: string;
  description: string;
  members: number[];
}

/** The tasks of a file with their nesting. Agents do only the leaves. Tasks go by index, as ids may repeat. */
export class TaskTree {
  private readonly subtasks: number[][];
  private readonly keys: string[];

  /** The indexes of `groups` lie after those of the tasks. */
  constructor(
    readonly tasks: readonly ParsedTask[],
    readonly groups = new Map<number, Group>(),
  ) {
    this.subtasks = tasks.map(() => []);
    tasks.forEach(({ parent, optional }, index) => {
      if (parent !== undefined && !optional) this.subtasks[parent]?.push(index);
    });
    const seen = new Map<string, number>();
    this.keys = tasks.map(({ id }) => {
      const count = (seen.get(id) ?? 0) + 1;
      seen.set(id, count);
      return count === 1 ? id : `${id} (${count})`;
    });
  }

  /** A task's id, made unique, for the names of its memos. */
  keyOf(index: number): string {
    return this.keys[index] ?? `group ${this.keys[index - this.keys.length]}`;
  }

  /** The index of the group that starts with this task. A resume finds it at the same index. */
  groupIndexOf(first: number): number {
    return this.tasks.length + first;
  }

  addGroup(group: Group): void {
    this.groups.set(this.groupIndexOf(group.members[0]!), group);
  }

  at(index: number): ParsedTask {
    const group = this.groups.get(index);
    if (!group) return this.tasks[index] as ParsedTask;
    const { phase, line, parallel } = this.at(group.members[0]!);
    const { id, description } = group;
    return { id, description, status: 'pending', phase, line, parallel, optional: false, details: '' };
  }

  idsOf(indexes: readonly number[]): string[] {
    return indexes.map((index) => this.at(index).id);
  }

  /** The children that are not optional. A task that has none is a leaf. */
  subtasksOf(index: number): readonly number[] {
    return this.subtasks[index] ?? [];
  }

  /** Nearest first. */
  ancestorsOf(index: number): number[] {
    const { parent } = this.at(index);
    return parent === undefined ? [] : [parent, ...this.ancestorsOf(parent)];
  }

  /** The open leaves among the tasks that `only` matches, in order. */
  select(only?: readonly string[]): number[] {
    return this.matching(only).filter(
      (index) => this.at(index).status === 'pending' && this.subtasksOf(index).length === 0,
    );
  }

  /** The tasks that `ids` names and their subtasks, done or not. With no `ids`, all that are not optional. */
  matching(ids?: readonly string[]): number[] {
    const named = this.named(ids ?? []);
    const isWanted = (index: number): boolean => {
      const { optional, parent } = this.at(index);
      if (named.has(index)) return true;
      return !optional && (parent === undefined ? !ids : isWanted(parent));
    };
    return [...this.tasks.keys()].filter(isWanted);
  }

  /** The tasks with these ids, as a user types them. Refuses an id that no task has. */
  named(ids: readonly string[]): Set<number> {
    const normalize = (id: string): string => id.toLowerCase().replace(/\.$/, '');
    const known = new Set(this.tasks.map(({ id }) => id.toLowerCase()));
    const unknown = ids.find((id) => !known.has(normalize(id)));
    if (unknown !== undefined) {
      const message = `No task has the id "${unknown}". \`harness tasks FILE\` lists the ids.`;
      throw new HarnessError('INVALID_USAGE', message);
    }
    const wanted = new Set(ids.map(normalize));
    return new Set([...this.tasks.keys()].filter((index) => wanted.has(this.at(index).id.toLowerCase())));
  }

  describeParents(index: number): string {
    const parents = this.ancestorsOf(index).map((at) => this.at(at));
    const lines = parents
      .reverse()
      .flatMap(({ id, description, details }) => [`Part of: ${id} ${description}`, details]);
    return lines.filter(Boolean).join('\n');
  }
}
