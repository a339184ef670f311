import type { ParsedTask } from './ParsedTask';

/** A task of either list, and its place among the tasks that are matched so far. */
interface Candidate {
  task: ParsedTask;
  /** The id as written: a generated one says no more than the text does. */
  id: string;
  parent: string;
  /** Its index in the first-read list, once it is matched. */
  match?: number;
  /** The `match` of its nearest matched neighbours. */
  before?: number;
  after?: number;
}

type Pair = [old: Candidate, present: Candidate];

interface Rule {
  key: (item: Candidate) => unknown[] | undefined;
  /** Also pairs several tasks with one key, in order, when both lists have as many. */
  inOrder?: boolean;
  /** Chooses the pairs among the tasks with one key, however many each list has. */
  pair?: (olds: Candidate[], news: Candidate[]) => Pair[];
}

const byText = ({ id, task }: Candidate): unknown[] => [id, task.description];
const byPlace = (item: Candidate): unknown[] => [...byText(item), item.task.phase, item.parent];
const byGap: Rule['key'] = ({ id, before, after }) => (id ? undefined : [before, after]);

const MOST = 0.5;
// Comparing each task with each is quadratic, so a longer run of reworded tasks is only paired in order.
const MAX_COMPARED = 400;

/** From the strongest evidence to the weakest. Each rule sees only what the earlier ones left. */
const RULES: Rule[] = [
  { key: (item) => [...byPlace(item), item.task.details] },
  { key: byPlace },
  // Identical tasks, told apart by their neighbours or their order.
  { key: (item) => [...byPlace(item), item.before, item.after], inOrder: true },
  { key: byPlace, inOrder: true },
  { key: (item) => [...byPlace(item), item.before] },
  { key: (item) => [...byPlace(item), item.after] },
  // Moved, or its heading or parent was reworded.
  { key: (item) => [...byText(item), item.task.phase], inOrder: true },
  { key: (item) => [...byText(item), item.before, item.after], inOrder: true },
  { key: byText, inOrder: true },
  // Renumbered. This comes before rewording, since its old id may now be another task's.
  { key: ({ task }) => [task.description, task.phase] },
  { key: ({ task }) => [task.description] },
  // Reworded.
  { key: ({ id, task }) => (id ? [id, task.phase] : undefined) },
  { key: ({ id, before, after }) => (id ? [id, before, after] : undefined) },
  { key: ({ id }) => (id ? [id] : undefined) },
  // With no id, a reworded task is recognised only if it stays in place and keeps most of its words.
  { key: byGap, pair: pairClosest },
  { key: byGap, pair: (olds, news) => zip(olds, news).filter((pair) => shareKept(...pair) > MOST) },
];

/** For each task as first read, the same task in the present list: none if it is gone or ambiguous. */
export function matchTasks(
  first: readonly ParsedTask[],
  present: readonly ParsedTask[],
): (ParsedTask | undefined)[] {
  if (isUnedited(first, present)) return [...present];
  const matches = first.map((): ParsedTask | undefined => undefined);
  const [olds, news] = [toCandidates(first), toCandidates(present)];
  const indexes = new Map(olds.map((item, index) => [item, index]));

  for (const { key, inOrder, pair } of RULES) {
    const newGroups = groupUnmatched(news, key);
    for (const [name, group] of groupUnmatched(olds, key)) {
      if (group.length > 1 && !inOrder && !pair) continue;
      for (const [old, other] of (pair ?? zip)(group, newGroups.get(name) ?? [])) {
        old.match = other.match = indexes.get(old)!;
        matches[old.match] = other.task;
      }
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

function toCandidates(tasks: readonly ParsedTask[]): Candidate[] {
  return tasks.map((task) => ({
    task,
    id: task.generatedId ? '' : task.id,
    parent: tasks[task.parent ?? -1]?.description ?? '',
  }));
}

/** The unmatched tasks by key, with their neighbours brought up to date. */
function groupUnmatched(list: Candidate[], key: Rule['key']): Map<string, Candidate[]> {
  list.forEach((item, at) => (item.before = list[at - 1]?.match ?? list[at - 1]?.before));
  for (let at = list.length - 2; at >= 0; at--) list[at]!.after = list[at + 1]!.match ?? list[at + 1]!.after;

  const found = new Map<string, Candidate[]>();
  for (const item of list) {
    const parts = item.match === undefined ? key(item) : undefined;
    if (!parts) continue;
    const name = JSON.stringify(parts);
    if (!found.get(name)?.push(item)) found.set(name, [item]);
  }
  return found;
}

function zip(olds: Candidate[], news: Candidate[]): Pair[] {
  return olds.length === news.length ? olds.map((old, at) => [old, news[at]!]) : [];
}

/** The pairs in which each task is closer to the other than to any third. */
function pairClosest(olds: Candidate[], news: Candidate[]): Pair[] {
  if (olds.length * news.length > MAX_COMPARED) return [];
  const shares = olds.map((old) => news.map((other) => shareKept(old, other)));
  return shares.flatMap((row, at): Pair[] => {
    const best = Math.max(...row);
    const column = row.indexOf(best);
    const isTied = row.lastIndexOf(best) !== column;
    const hasRival = shares.some((other) => other !== row && other[column]! >= best);
    return best > MOST && !isTied && !hasRival ? [[olds[at]!, news[column]!]] : [];
  });
}

/** The share of the old task's words that the present one has. */
function shareKept(old: Candidate, present: Candidate): number {
  const [words, kept] = [toWords(old.task), new Set(toWords(present.task))];
  return words.filter((word) => kept.has(word)).length / words.length;
}

function toWords({ description }: ParsedTask): string[] {
  // Chinese and Japanese put no spaces between words, so there each character counts as one.
  const spaced = description.toLowerCase().replace(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/gu, ' $& ');
  return spaced.match(/[\p{L}\p{N}]+/gu) ?? [''];
}
