import type { ParsedTask } from './ParsedTask';

/** A task of either list, and its place among the tasks that are matched so far. */
interface Side {
  task: ParsedTask;
  /** The id as written: a generated one says no more than the text does. */
  id: string;
  parent: string;
  /** Its index in the first-read list, once it is matched. */
  pair?: number;
  /** The pairs of its nearest matched neighbours. */
  before?: number;
  after?: number;
}

interface Rule {
  key: (side: Side) => unknown[] | undefined;
  /** Also pairs several tasks with one key, in order, when both lists have as many. */
  inOrder?: boolean;
  accepts?: (first: ParsedTask, present: ParsedTask) => boolean;
}

const same = ({ id, task }: Side): unknown[] => [id, task.description];
const placed = (side: Side): unknown[] => [...same(side), side.task.phase, side.parent];

/** From the strongest evidence to the weakest. Each rule sees only what the earlier ones left. */
const RULES: Rule[] = [
  { key: (side) => [...placed(side), side.task.details] },
  { key: placed },
  // Twins, told apart by their neighbours or their order.
  { key: (side) => [...placed(side), side.before, side.after], inOrder: true },
  { key: placed, inOrder: true },
  { key: (side) => [...placed(side), side.before] },
  { key: (side) => [...placed(side), side.after] },
  // Moved, or its heading or parent was reworded.
  { key: (side) => [...same(side), side.task.phase], inOrder: true },
  { key: (side) => [...same(side), side.before, side.after], inOrder: true },
  { key: same, inOrder: true },
  // Renumbered. This comes before rewording, since its old id may now be another task's.
  { key: ({ task }) => [task.description, task.phase] },
  { key: ({ task }) => [task.description] },
  // Reworded.
  { key: ({ id, task }) => (id ? [id, task.phase] : undefined) },
  { key: ({ id, before, after }) => (id ? [id, before, after] : undefined) },
  { key: ({ id }) => (id ? [id] : undefined) },
  // With no id, only a note added in place can be told from another task.
  {
    key: ({ id, before, after }) => (id ? undefined : [before, after]),
    inOrder: true,
    accepts: (first, present) => ` ${wordsOf(present)} `.includes(` ${wordsOf(first)} `),
  },
];

/** For each task as first read, the same task in the present list: none if it is gone or in doubt. */
export function matchTasks(
  first: readonly ParsedTask[],
  present: readonly ParsedTask[],
): (ParsedTask | undefined)[] {
  if (isUnedited(first, present)) return [...present];
  const matches = first.map((): ParsedTask | undefined => undefined);
  const [olds, news] = [sidesOf(first), sidesOf(present)];
  const indexes = new Map(olds.map((side, index) => [side, index]));

  for (const { key, inOrder, accepts } of RULES) {
    const candidates = groups(news, key);
    for (const [name, group] of groups(olds, key)) {
      const others = candidates.get(name);
      if (others?.length !== group.length || (group.length > 1 && !inOrder)) continue;
      group.forEach((old, at) => {
        const other = others[at]!;
        if (accepts && !accepts(old.task, other.task)) return;
        old.pair = other.pair = indexes.get(old)!;
        matches[old.pair] = other.task;
      });
    }
  }
  return matches;
}

function isUnedited(first: readonly ParsedTask[], present: readonly ParsedTask[]): boolean {
  const fields = ['id', 'description', 'phase', 'parent', 'details'] as const;
  return (
    first.length === present.length &&
    first.every((task, index) => fields.every((field) => task[field] === present[index]![field]))
  );
}

function sidesOf(tasks: readonly ParsedTask[]): Side[] {
  return tasks.map((task) => ({
    task,
    id: task.generatedId ? '' : task.id,
    parent: tasks[task.parent ?? -1]?.description ?? '',
  }));
}

/** The unmatched tasks by key, with their neighbours brought up to date. */
function groups(sides: Side[], key: Rule['key']): Map<string, Side[]> {
  sides.forEach((side, at) => (side.before = sides[at - 1]?.pair ?? sides[at - 1]?.before));
  for (let at = sides.length - 2; at >= 0; at--)
    sides[at]!.after = sides[at + 1]!.pair ?? sides[at + 1]!.after;

  const found = new Map<string, Side[]>();
  for (const side of sides) {
    const parts = side.pair === undefined ? key(side) : undefined;
    if (!parts) continue;
    const name = JSON.stringify(parts);
    if (!found.get(name)?.push(side)) found.set(name, [side]);
  }
  return found;
}

function wordsOf({ description }: ParsedTask): string {
  return description.replace(/[^\p{L}\p{N}]+/gu, ' ').trim();
}
