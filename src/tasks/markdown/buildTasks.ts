import { createIdGenerator, toTask } from '../toTask';
import type { ParsedTask } from '../ParsedTask';
import type { Found } from './completeList';
import type { LeadingId } from './leadingId';
import { type Markdown, toMarkdown } from './Markdown';
import type { Entry } from './outline';

/** How a format picks its tasks among the checkboxes. */
export interface BoxRules {
  isTask(box: Entry): boolean;
  /** The id that an item starts with, if the format takes that for one. */
  findId(item: Entry): LeadingId | undefined;
  /** The boxes under a task are its steps, and are ticked with it. No task is then the child of another. */
  hasSteps?: boolean;
}

/** An item that owns the lines indented under it: a task, or a plain bullet that starts with an id. */
interface Owner {
  entry: Entry;
  index?: number;
  details: Entry[];
}

/** Makes tasks of checkboxes, each with the lines under it as its details. */
export function buildTasks({ lines, entries }: Markdown, { isTask, findId, hasSteps }: BoxRules): Found[] {
  const found: Found[] = [];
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
    const id = findId(entry);

    if (entry.kind === 'box' && isTask(entry)) {
      const task = toBoxTask(entry, id, phase, generateId);
      // Only the outermost owner can be a plain bullet.
      const parent = Math.max(owner?.index ?? -1, id ? findDottedParent(task, tasks, indexById) : -1);
      if (parent >= 0 && !hasSteps) task.parent = parent;
      // Some files describe a task under a plain bullet, and end that with its checkbox.
      above =
        owner && owner.index === undefined && owner.entry.id?.id === task.id ? owner.details.splice(0) : [];
      indexById.set(task.id, tasks.length);
      owners.push({ entry, index: tasks.length, details: above });
      found.push({ task, box: entry, details: above, hasSteps });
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
  for (const { task, details } of found) task.details = toMarkdown(details, lines);
  return found;
}

export function toBoxTask(
  entry: Entry,
  id: LeadingId | undefined,
  phase: string | null,
  generateId: (description: string) => string,
): ParsedTask {
  const { mark, optional } = entry.box!;
  const isDone = /x/i.test(mark);
  const task = toTask(id?.id ?? generateId, id?.rest ?? entry.text, { isDone, phase, line: entry.start + 1 });
  return Object.assign(task, { optional }, mark && !isDone && { mark });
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
