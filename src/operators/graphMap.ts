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
import { toError } from '../events/HarnessError';
import { BOOLEAN } from '../options/rules';
import { orElse, refuse, refuseUnknown, rule, validate } from '../options/validate';
import { Graph, listIds, type Node, usageError } from './graph/Graph';

export interface GraphMapOptions<T, Id = unknown> {
  /** Names an item. Ids are compared like the keys of a `Map`. */
  id: (item: T) => Id;
  /** The ids of the items that must complete first. They may arrive later. */
  after: (item: T) => Iterable<Id> | null | undefined;
  /** How many items may run at once. A function gives the limit for the item that is next to start. Default: no limit. */
  concurrency?: number | ((item: T) => number);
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
  const limitFor = ({ item }: Node<T>): number => {
    if (typeof concurrency === 'number') return concurrency;
    const limit = concurrency(item as T);
    return LIMIT.test(limit) ? limit : refuse('concurrency', limit, LIMIT.expected);
  };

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
        try {
          while (started$.observed && graph.nextReady && running < limitFor(graph.nextReady)) {
            running++;
            started$.next(graph.takeReady());
          }
        } catch (error) {
          started$.error(error);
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
const LIMIT = rule(
  'a whole number, 1 or more',
  (value) => value === Infinity || (Number.isInteger(value) && Number(value) >= 1),
);
const RULES = {
  id: FUNCTION,
  after: FUNCTION,
  concurrency: orElse(LIMIT, FUNCTION.test),
  keepGoing: BOOLEAN,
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
