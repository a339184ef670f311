import { inspect } from 'node:util';
import { HarnessError } from '../../events/HarnessError';
import { Heap } from './Heap';

/** An id that has been named, by its own item or by one that comes after it. */
export interface Node<T> {
  readonly id: unknown;
  item?: T;
  /** The item's place in the source, or -1 until it arrives. */
  index: number;
  /** How many of its dependencies have not completed. */
  blockers: number;
  /** The nodes that wait for it. */
  dependents: Node<T>[];
  isComplete: boolean;
}

/** Which items wait for which, and which are ready. */
export class Graph<T> {
  private readonly nodes = new Map<unknown, Node<T>>();
  private readonly ready = new Heap<Node<T>>();
  private arrivals = 0;

  /** What `takeReady` would give. */
  get nextReady(): Node<T> | undefined {
    return this.ready.first;
  }

  takeReady(): Node<T> {
    return this.ready.pop();
  }

  add(item: T, id: unknown, after: Iterable<unknown>): void {
    if (id === undefined || id === null)
      throw usageError(`got no id for the item at index ${this.arrivals}. Make the option id return one.`);
    if (typeof after !== 'object' || !(Symbol.iterator in after))
      throw usageError(`was told that ${inspect(id)} comes after ${inspect(after)}. Give a list of ids.`);
    const node = this.nodeOf(id);
    if (node.index >= 0) throw usageError(`got two items with the id ${inspect(id)}. Give each its own.`);
    node.item = item;
    node.index = this.arrivals++;
    for (const earlierId of after) {
      const earlier = this.nodeOf(earlierId);
      if (earlier === node) throw cycleError([node]);
      if (earlier.isComplete) continue;
      earlier.dependents.push(node);
      node.blockers++;
    }
    if (node.blockers === 0) this.ready.push(node);
  }

  complete(node: Node<T>): void {
    for (const dependent of node.dependents) if (--dependent.blockers === 0) this.ready.push(dependent);
    // Later items may still name it, but need only its id.
    node.isComplete = true;
    node.item = undefined;
    node.dependents = [];
  }

  refuseUnknownIds(): void {
    const unknown = [...this.nodes.values()].filter(({ index }) => index < 0);
    if (unknown.length === 0) return;
    const waiting = new Set(unknown.flatMap(({ dependents }) => dependents.map(({ id }) => id)));
    throw usageError(
      `got no item for ${listIds(unknown.map(({ id }) => id))}, which must come before ${listIds([...waiting])}. Add what is missing, or correct the option after.`,
    );
  }

  refuseCycle(): void {
    // Pretend that all succeeds. What is still blocked then is in a cycle, or waits for one.
    const blocked = new Map<Node<T>, number>();
    const free: Node<T>[] = [];
    for (const node of this.nodes.values()) {
      if (node.blockers > 0) blocked.set(node, node.blockers);
      else free.push(node);
    }
    for (const { dependents } of free) {
      for (const node of dependents) {
        const left = (blocked.get(node) as number) - 1;
        if (left > 0) blocked.set(node, left);
        else if (blocked.delete(node)) free.push(node);
      }
    }
    if (blocked.size > 0) throw cycleError(findCycle([...blocked.keys()]));
  }

  private nodeOf(id: unknown): Node<T> {
    let node = this.nodes.get(id);
    if (!node) {
      node = { id, item: undefined, index: -1, blockers: 0, dependents: [], isComplete: false };
      this.nodes.set(id, node);
    }
    return node;
  }
}

/** Each of `blocked` waits for another of them, so following those links must lead into a cycle. */
function findCycle<T>(blocked: Node<T>[]): Node<T>[] {
  const waitsFor = new Map<Node<T>, Node<T>>();
  for (const node of blocked) for (const dependent of node.dependents) waitsFor.set(dependent, node);
  const seen = new Set<Node<T>>();
  let node = blocked[0] as Node<T>;
  for (; !seen.has(node); node = waitsFor.get(node) as Node<T>) seen.add(node);
  const path = [...seen];
  return path.slice(path.indexOf(node));
}

function cycleError(cycle: { id: unknown }[]): HarnessError {
  const ids = [...cycle, ...cycle.slice(0, 1)].map(({ id }) => id);
  return usageError(`found a cycle: ${listIds(ids, ' after ')}. Remove one of these dependencies.`);
}

const MAX_LISTED = 20;

export function listIds(ids: unknown[], separator = ', '): string {
  const listed = ids.slice(0, MAX_LISTED).map((id) => inspect(id));
  return listed.join(separator) + (ids.length > MAX_LISTED ? ` and ${ids.length - MAX_LISTED} more` : '');
}

export function usageError(problem: string): HarnessError {
  return new HarnessError('INVALID_USAGE', `graphMap() ${problem}`);
}
