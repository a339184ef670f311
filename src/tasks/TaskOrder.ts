import { countWhile } from '../events/countWhile';
import type { ParsedTask } from './ParsedTask';

/** Why a dependency cannot be followed. */
export type Fault = 'later' | 'cycle';

/** The order in which a list's tasks run, and which dependencies it allows. Tasks go by index, as ids may repeat. */
export class TaskOrder {
  private readonly subtasks: number[][];
  private readonly indexesById = new Map<string, number[]>();
  /** For a `[P]` leaf, the first of the adjacent `[P]` leaves of its phase. For another task, itself. */
  private readonly groups: number[];
  private readonly firstLeaves: number[];
  private readonly lastLeaves: number[];
  /** How many tasks each one stands for: itself, and all under it. */
  private readonly sizes: number[];

  constructor(private readonly tasks: readonly ParsedTask[]) {
    this.subtasks = tasks.map(() => []);
    tasks.forEach(({ id, parent, optional }, index) => {
      if (parent !== undefined && !optional) this.subtasks[parent]!.push(index);
      if (!this.indexesById.get(id)?.push(index)) this.indexesById.set(id, [index]);
    });

    let group: number | undefined;
    this.groups = tasks.map(({ parallel, phase }, index) => {
      if (this.subtasks[index]!.length > 0) return index;
      if (!parallel) group = undefined;
      else if (group === undefined || tasks[group]!.phase !== phase) group = index;
      return group ?? index;
    });

    this.firstLeaves = this.subtasks.map((subtasks, index) => (subtasks.length > 0 ? Infinity : index));
    this.lastLeaves = [...tasks.keys()];
    this.sizes = tasks.map(() => 1);
    for (let index = tasks.length - 1; index >= 0; index--) {
      const { parent, optional } = tasks[index]!;
      if (parent === undefined) continue;
      this.sizes[parent]! += this.sizes[index]!;
      this.firstLeaves[parent] = Math.min(this.firstLeaves[parent]!, this.firstLeaves[index]!);
      if (!optional) this.lastLeaves[parent] = Math.max(this.lastLeaves[parent]!, this.lastLeaves[index]!);
    }
  }

  /** The task that an id means at this index: the nearest above, unless a repeat is a `[P]` neighbour below. */
  find(id: string, from: number): number | undefined {
    const indexes = this.indexesById.get(id) ?? [];
    if (indexes.length < 2) return indexes[0];
    const low = countWhile(indexes, (index) => index < from);
    const [above, below] = [indexes[low - 1], indexes[indexes[low] === from ? low + 1 : low]];
    if (above === undefined || below === undefined) return above ?? below;
    const isNear = this.tasks[above]!.phase === this.tasks[from]?.phase;
    return !isNear && this.mayOverlap(from, below) ? below : above;
  }

  sizeOf(index: number): number {
    return this.sizes[index]!;
  }

  /** The leaves that must be done for this task to be done. A task with only optional children is its own. */
  leavesOf(index: number): number[] {
    const subtasks = this.subtasks[index]!;
    return subtasks.length === 0 ? [index] : subtasks.flatMap((subtask) => this.leavesOf(subtask));
  }

  isUnder(index: number, ancestor: number): boolean {
    let at: number | undefined = index;
    while (at !== undefined && at > ancestor) at = this.tasks[at]!.parent;
    return at === ancestor && index !== ancestor;
  }

  /** Judges the dependencies in `needs`, which lists for each task those that it waits for. */
  judge(needs: readonly (readonly number[])[]): (task: number, needed: number) => Fault | undefined {
    const isLater = (task: number, needed: number): boolean =>
      this.lastLeaves[needed]! >= this.firstLeaves[task]!;
    let components: number[] | undefined;
    return (task, needed) => {
      if (!isLater(task, needed)) return undefined;
      components ??= findComponents(this.toGraph(needs));
      if (components[startOf(task)] === components[endOf(needed)]) return 'cycle';
      return this.mayOverlap(task, needed) ? undefined : 'later';
    };
  }

  private mayOverlap(task: number, later: number): boolean {
    return this.groups[this.firstLeaves[task]!] === this.groups[this.lastLeaves[later]!];
  }

  /** What the start and the end of each task wait for. Two nodes a task spare an edge for each pair of leaves. */
  private toGraph(needs: readonly (readonly number[])[]): number[][] {
    return this.tasks.flatMap(({ parent }, index) => [
      [...needs[index]!.map(endOf), ...(parent === undefined ? [] : [startOf(parent)])],
      [startOf(index), ...this.subtasks[index]!.map(endOf)],
    ]);
  }
}

const startOf = (task: number): number => 2 * task;
const endOf = (task: number): number => 2 * task + 1;

/** Labels each node with its strongly connected component, by Kosaraju's method. A long chain needs no recursion. */
function findComponents(graph: readonly number[][]): number[] {
  const reversed = graph.map((): number[] => []);
  graph.forEach((targets, node) => targets.forEach((target) => reversed[target]!.push(node)));
  const finished = visit(graph, graph.keys()).order;
  return visit(reversed, finished.reverse()).roots;
}

/** A depth-first search: the nodes in the order in which it leaves them, and the root that reached each. */
function visit(graph: readonly number[][], starts: Iterable<number>): { order: number[]; roots: number[] } {
  const order: number[] = [];
  const roots = graph.map(() => -1);
  const followed = graph.map(() => 0);
  for (const root of starts) {
    const path = roots[root] === -1 ? [root] : [];
    while (path.length > 0) {
      const node = path.at(-1)!;
      roots[node] = root;
      const target = graph[node]![followed[node]!++];
      if (target === undefined) order.push(path.pop()!);
      else if (roots[target] === -1) path.push(target);
    }
  }
  return { order, roots };
}
