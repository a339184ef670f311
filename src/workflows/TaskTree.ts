import { HarnessError } from '../events/HarnessError';
import type { ParsedTask } from '../tasks/ParsedTask';

export interface Selection {
  /** Only these tasks, and those under them. This is the one way to run an optional task. */
  only?: readonly string[];
  /** At most this many. */
  limit?: number;
}

/** Which tasks of a list are work, and which only gather others. Tasks go by index, as ids may repeat. */
export class TaskTree {
  private readonly required: number[][];
  private readonly keys: string[];

  constructor(readonly tasks: readonly ParsedTask[]) {
    this.required = tasks.map(() => []);
    tasks.forEach(({ parent, optional }, index) => {
      if (parent !== undefined && !optional) this.required[parent]?.push(index);
    });
    const seen = new Map<string, number>();
    this.keys = tasks.map(({ id }) => {
      const count = (seen.get(id) ?? 0) + 1;
      seen.set(id, count);
      return count === 1 ? id : `${id} (${count})`;
    });
  }

  /** A task's id, made unique, for what is recorded about it. */
  keyOf(index: number): string {
    return this.keys[index] as string;
  }

  at(index: number): ParsedTask {
    return this.tasks[index] as ParsedTask;
  }

  idsOf(indexes: readonly number[]): string[] {
    return indexes.map((index) => this.at(index).id);
  }

  /** The children that make up a task. With none, optional ones aside, the task is work itself. */
  partsOf(index: number): readonly number[] {
    return this.required[index] ?? [];
  }

  /** Nearest first. */
  ancestorsOf(index: number): number[] {
    const { parent } = this.at(index);
    return parent === undefined ? [] : [parent, ...this.ancestorsOf(parent)];
  }

  /** The open tasks that agents are to do, in order. */
  select({ only, limit }: Selection = {}): number[] {
    return this.wanted(only)
      .filter((index) => this.at(index).status === 'pending' && this.partsOf(index).length === 0)
      .slice(0, limit);
  }

  /** Every task that `only` reaches, done or not. */
  wanted(only?: readonly string[]): number[] {
    const named = new Set(only?.map((id) => id.toLowerCase().replace(/\.$/, '')));
    const known = new Set(this.tasks.map(({ id }) => id.toLowerCase()));
    const unknown = only?.find((id) => !known.has(id.toLowerCase().replace(/\.$/, '')));
    if (unknown !== undefined) {
      throw new HarnessError(
        'INVALID_USAGE',
        `No task has the id "${unknown}". \`harness tasks FILE\` lists the ids.`,
      );
    }
    const isWanted = (index: number): boolean => {
      const { id, optional, parent } = this.at(index);
      if (named.has(id.toLowerCase())) return true;
      return !optional && (parent === undefined ? !only : isWanted(parent));
    };
    return [...this.tasks.keys()].filter(isWanted);
  }

  /** What an agent should know of a task's surroundings. */
  contextOf(index: number): string {
    const { phase } = this.at(index);
    const parents = this.ancestorsOf(index)
      .reverse()
      .map((at) => this.at(at));
    return [
      phase && `Phase: ${phase}`,
      ...parents.flatMap(({ id, description, details }) => [`Part of: ${id} ${description}`, details]),
    ]
      .filter(Boolean)
      .join('\n');
  }
}
