import { inspect } from 'node:util';
import {
  catchError,
  defer,
  EMPTY,
  finalize,
  ignoreElements,
  merge,
  mergeMap,
  type Observable,
  type ObservableInput,
  type ObservedValueOf,
  type OperatorFunction,
  Subject,
  tap,
} from 'rxjs';
import { HarnessError, toError } from '../events/HarnessError';
import { refuse, refuseUnknown, rule, validate } from '../options/validate';

export interface GraphMapOptions<T, Id = unknown> {
  /** Names an item. Ids are compared like the keys of a `Map`. */
  id: (item: T) => Id;
  /** The ids of the items that must complete first. They may arrive later. */
  after: (item: T) => Iterable<Id> | null | undefined;
  /** How many items may run at once. Default: no limit. */
  concurrency?: number;
  /** An error ends only its item and those that depend on it, and is raised at the end. */
  keepGoing?: boolean;
}

/**
 * `mergeMap` for work with dependencies: an item starts once those that it comes `after` have completed.
 * Among the items that are ready, the one that arrived first goes first.
 *
 * @example
 * from(tickets).pipe(
 *   graphMap((ticket) => agents.coder.execute$(ticket).pipe(task(ticket.id)), {
 *     id: (ticket) => ticket.id,
 *     after: (ticket) => ticket.dependsOn,
 *     concurrency: 4,
 *   }),
 * )
 */
export function graphMap<T, O extends ObservableInput<unknown>, Id>(
  project: (item: T, index: number) => O,
  options: GraphMapOptions<T, Id>,
): OperatorFunction<T, ObservedValueOf<O>> {
  validateArguments(project, options);
  const { id, after, concurrency = Infinity, keepGoing = false } = options;

  return (items$) =>
    defer(() => {
      const graph = new Graph<T>();
      const started$ = new Subject<Node<T>>();
      const failures = new Map<unknown, unknown>();
      let running = 0;
      let hasAllItems = false;
      let isStarting = false;

      // Items that end synchronously return to this loop, so a long chain does not grow the stack.
      function startReady(): void {
        if (isStarting) return;
        isStarting = true;
        while (started$.observed && running < concurrency && graph.hasReady) {
          running++;
          started$.next(graph.takeReady());
        }
        isStarting = false;
        if (!hasAllItems || running > 0) return;
        if (failures.size > 0) started$.error(combine(failures));
        else started$.complete();
      }

      function run$(node: Node<T>): Observable<ObservedValueOf<O>> {
        return defer(() => project(node.item as T, node.index)).pipe(
          tap({ complete: () => graph.complete(node) }),
          catchError((error: unknown) => {
            if (!keepGoing) throw error;
            failures.set(node.id, error);
            return EMPTY;
          }),
          // As in mergeMap, an item's teardown comes before the start of the next.
          finalize(() => {
            running--;
            startReady();
          }),
        );
      }

      const arrivals$ = items$.pipe(
        tap({
          next(item) {
            graph.add(item, id(item), after(item) ?? []);
            startReady();
          },
          complete() {
            graph.refuseUnknownIds();
            graph.refuseCycle();
            hasAllItems = true;
            startReady();
          },
        }),
        ignoreElements(),
      );
      return merge(started$.pipe(mergeMap(run$)), arrivals$);
    });
}

const FUNCTION = rule('a function of an item', (value) => typeof value === 'function');
const RULES = {
  id: FUNCTION,
  after: FUNCTION,
  concurrency: rule(
    'a whole number, 1 or more',
    (value) => value === Infinity || (Number.isInteger(value) && Number(value) >= 1),
  ),
  keepGoing: rule('true or false', (value) => typeof value === 'boolean'),
};

function validateArguments(project: unknown, options: Partial<GraphMapOptions<never>> | undefined): void {
  if (typeof project !== 'function' || typeof options !== 'object' || !options)
    throw usageError('takes a function, then options, as in graphMap(work, { id, after }).');
  refuseUnknown(Object.keys(options), RULES);
  for (const key of ['id', 'after'] as const) if (!options[key]) refuse(key, options[key], FUNCTION.expected);
  validate(options, RULES);
}

/** One error stays as it is, even if it ended several items. `failures` has the error of each id. */
function combine(failures: Map<unknown, unknown>): unknown {
  const errors = [...new Set(failures.values())];
  if (errors.length === 1) return errors[0];
  const message = `The items ${listIds([...failures.keys()])} failed. The first error: ${toError(errors[0]).message}`;
  return new AggregateError(errors, message);
}

/** An id that has been named, by its own item or by one that comes after it. */
interface Node<T> {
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
class Graph<T> {
  private readonly nodes = new Map<unknown, Node<T>>();
  private readonly ready = new Heap<Node<T>>();
  private arrivals = 0;

  get hasReady(): boolean {
    return this.ready.size > 0;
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

/** A binary heap, which gives the value with the lowest `index` first. */
class Heap<T extends { index: number }> {
  private readonly values: T[] = [];

  get size(): number {
    return this.values.length;
  }

  push(value: T): void {
    let at = this.size;
    while (at > 0 && this.indexAt((at - 1) >> 1) > value.index) {
      this.values[at] = this.values[(at - 1) >> 1] as T;
      at = (at - 1) >> 1;
    }
    this.values[at] = value;
  }

  pop(): T {
    const first = this.values[0] as T;
    const last = this.values.pop() as T;
    if (this.size === 0) return first;
    let at = 0;
    for (;;) {
      const left = 2 * at + 1;
      const child = this.indexAt(left + 1) < this.indexAt(left) ? left + 1 : left;
      if (this.indexAt(child) > last.index) break;
      this.values[at] = this.values[child] as T;
      at = child;
    }
    this.values[at] = last;
    return first;
  }

  private indexAt(at: number): number {
    return this.values[at]?.index ?? Infinity;
  }
}

function cycleError(cycle: { id: unknown }[]): HarnessError {
  const ids = [...cycle, ...cycle.slice(0, 1)].map(({ id }) => id);
  return usageError(`found a cycle: ${listIds(ids, ' after ')}. Remove one of these dependencies.`);
}

const MAX_LISTED = 20;

function listIds(ids: unknown[], separator = ', '): string {
  const listed = ids.slice(0, MAX_LISTED).map((id) => inspect(id));
  return listed.join(separator) + (ids.length > MAX_LISTED ? ` and ${ids.length - MAX_LISTED} more` : '');
}

function usageError(problem: string): HarnessError {
  return new HarnessError('INVALID_USAGE', `graphMap() ${problem}`);
}
