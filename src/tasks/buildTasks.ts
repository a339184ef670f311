import { createHash } from 'node:crypto';
import type { IdKind } from './leadingId';
import type { Entry } from './outline';
import type { ParsedTask } from './ParsedTask';
import type { Line } from './scanLines';

/** An item that owns the lines indented under it: a task, or a plain bullet that starts with an id. */
interface Owner {
  entry: Entry;
  index?: number;
  details: Entry[];
}

const LEADING_P =
  /^((?:[*`]{0,2}\[[^\]]{1,30}\][*`]{0,2} ?|\p{Extended_Pictographic}\uFE0F? ?){0,8}?)([*`]{0,2})\[P\]\2(?!\() ?/u;
const TRAILING_P = / (\*{0,2})\[P\]\1((?: \[[^\]]{1,30}\]){0,8})$/;

/**
 * Makes tasks of the checkboxes that have an id of these kinds, or of all when there are no kinds.
 * `details` is filled with the entries of each task's details.
 */
export function buildTasks(
  lines: Line[],
  entries: Entry[],
  kinds: Set<IdKind>,
  details: Entry[][] = [],
): ParsedTask[] {
  const tasks: ParsedTask[] = [];
  const generateId = createIdGenerator();
  const indexById = new Map<string, number>();
  let owners: Owner[] = [];
  // The details of the task above, until its list ends. They take the items that have no owner.
  let above: Entry[] | undefined;
  let phase: string | null = null;

  for (const entry of entries) {
    if (entry.kind === 'heading') {
      [phase, owners, above] = [entry.text || null, [], undefined];
      continue;
    }
    const adjoins =
      entry.kind === 'text' && /^[*_]{1,2}\p{L}/u.test(entry.text) && lines[entry.start - 1]?.text;
    while (!adjoins && owners.length > 0 && owners.at(-1)!.entry.indent >= entry.indent) owners.pop();
    const owner = owners.at(-1);
    const id = entry.id && kinds.has(entry.id.kind) ? entry.id : undefined;

    if (entry.kind === 'box' && (kinds.size > 0 ? id : entry.text)) {
      const task = toTask(entry, id?.rest ?? entry.text, phase, (text) => id?.id ?? generateId(text));
      if (!id) task.generatedId = true;
      // Only the outermost owner can be a plain bullet.
      const parent = Math.max(owner?.index ?? -1, id ? findDottedParent(task, tasks, indexById) : -1);
      if (parent >= 0) task.parent = parent;
      // Some files describe a task under a plain bullet, and end that with its checkbox.
      above =
        owner && owner.index === undefined && owner.entry.id?.id === task.id ? owner.details.splice(0) : [];
      indexById.set(task.id, tasks.length);
      owners.push({ entry, index: tasks.length, details: above });
      details.push(above);
      tasks.push(task);
    } else if (owner) {
      owner.details.push(entry);
    } else if (entry.kind === 'bullet' && id) {
      owners.push({ entry, details: [] });
      above = undefined;
    } else if (entry.kind === 'text') {
      above = undefined;
    } else {
      above?.push(entry);
    }
  }
  tasks.forEach((task, index) => (task.details = toMarkdown(details[index]!, lines)));
  return tasks;
}

function toTask(
  entry: Entry,
  text: string,
  phase: string | null,
  toId: (text: string) => string,
): ParsedTask {
  const { mark, optional } = entry.box!;
  const unmarked = text.includes('[P]') ? text.replace(LEADING_P, '$1').replace(TRAILING_P, '$2') : text;
  const description = unmarked.trim();
  const done = mark === 'x' || mark === 'X';
  const task: ParsedTask = {
    id: toId(description),
    description,
    status: done ? 'complete' : 'pending',
    phase,
    parallel: unmarked !== text,
    optional,
    line: entry.start + 1,
    details: '',
    dependsOn: [],
    manual: false,
    testFirst: false,
  };
  if (mark && !done) task.mark = mark;
  return task;
}

/** Ids made from the text, so that they survive ticking and edits to other tasks. */
function createIdGenerator(): (description: string) => string {
  const counts = new Map<string, number>();
  return (description) => {
    const id = `t-${createHash('sha256').update(description).digest('hex').slice(0, 4)}`;
    const count = (counts.get(id) ?? 0) + 1;
    counts.set(id, count);
    return count === 1 ? id : `${id}-${count}`;
  };
}

/** The index of 17 or 17.0 for 17.1, or -1. */
function findDottedParent(task: ParsedTask, tasks: ParsedTask[], indexById: Map<string, number>): number {
  const parts = task.id.split('.');
  if (parts.at(-1) === '0') parts.pop();
  while (parts.pop() && parts.length > 0) {
    const stem = parts.join('.');
    const index = Math.max(indexById.get(stem) ?? -1, indexById.get(`${stem}.0`) ?? -1);
    if (index < 0) continue;
    // Numbers may start again under a new heading, so there the parent and its children must be adjacent.
    const unbroken = `${tasks.at(-1)!.id}.`.startsWith(`${stem}.`);
    if (unbroken || tasks[index]!.phase === task.phase) return index;
  }
  return -1;
}

/** The lines of these entries, moved to the margin, with one kind of bullet. */
export function toMarkdown(entries: Entry[], lines: readonly Line[]): string {
  const texts = entries.flatMap(({ kind, start, end }, index) => {
    const own = lines.slice(start, end).map((line) => line.text.trimEnd());
    if (kind === 'box' || kind === 'bullet') {
      own[0] = own[0]!.replace(/^(\s*)[*+]/, '$1-').replace(/^([^[]*)\[X\]/, '$1[x]');
    }
    return index > 0 && lines[start - 1]!.text.trim() === '' ? ['', ...own] : own;
  });
  const margin = texts.reduce((least, text) => (text ? Math.min(least, text.search(/\S/)) : least), Infinity);
  return texts.map((text) => text.slice(margin)).join('\n');
}
