import { HarnessError } from '../events/HarnessError';
import { addDependencies } from './addDependencies';
import { addProse } from './addProse';
import { buildTasks } from './buildTasks';
import { findLayout } from './findLayout';
import type { IdKind } from './leadingId';
import { markManual } from './markManual';
import { markTestFirst } from './markTestFirst';
import { type Entry, outline } from './outline';
import type { ParsedTask } from './ParsedTask';
import { refuseOtherForms } from './refuseOtherForms';
import { type Line, scanLines } from './scanLines';
import { EXPECTED_FORM, readTaskFile, unsupported } from './TaskFile';

/** What a task file holds. */
export interface TaskList {
  /** In the order of the file. `parseTasks` and `readTasks` give at least one. */
  tasks: ParsedTask[];
  /** How many checkboxes are not tasks: details and checklists. Fenced and commented ones do not count. */
  leftOut: number;
  /** The prose before the first section of tasks, cut to 8,000 characters. */
  preamble?: string;
  /** The prose under a task's heading and the headings that enclose it, by `task.section`. Cut likewise. */
  sections?: string[];
  /** The stated dependencies that cannot be followed, each with its line. Absent when there are none. */
  warnings?: string[];
}

/** Reads the tasks in a Markdown text, by the rules of docs/task-files.md. `name` is for messages. */
export function parseTasks(markdown: string, name = 'The task list'): TaskList {
  const lines = scanLines(markdown, name);
  const entries = outline(lines);
  const list = buildTaskList(lines, entries, findIdKinds(entries));
  refuseOtherForms(entries, list.tasks, name);
  if (list.tasks.length > 0) return list;

  const sample = entries.find((entry) => entry.box && entry.kind === 'sample');
  if (sample)
    throw unsupported(name, sample.start, 'this list is indented as code', 'Move it to the margin.');
  const aside = /\[[ xX]\] +\S/.test(markdown) ? ' Checkboxes in code and comments are examples.' : '';
  throw new HarnessError('TASK_FILE_EMPTY', `${name} has no tasks.${aside} ${EXPECTED_FORM}`);
}

/** What an already scanned file holds, with ids of these kinds. It refuses nothing, and may find no tasks. */
export function buildTaskList(lines: Line[], entries: Entry[], kinds: Set<IdKind>): TaskList {
  const details: Entry[][] = [];
  const tasks = buildTasks(lines, entries, kinds, details);
  const layout = findLayout(lines, entries, tasks, details);
  markManual(tasks, layout);
  markTestFirst(tasks, layout);
  const warnings = addDependencies(tasks, details, layout);
  return {
    tasks,
    leftOut: entries.filter((entry) => entry.box).length - tasks.length,
    ...addProse(tasks, layout, lines),
    ...(warnings.length > 0 && { warnings }),
  };
}

/** Reads the tasks in a Markdown file of up to 10 MB, in UTF-8 or UTF-16. */
export function readTasks(path: string): TaskList {
  return parseTasks(readTaskFile(path).text, path);
}

/**
 * The kinds of id that a file uses; none when it has no ids. One "UTF-8 support" in a plain list must not
 * turn all the other items into details, so doubtful ids count only where most items have one.
 */
function findIdKinds(entries: readonly Entry[]): Set<IdKind> {
  const kinds = new Set<IdKind>();
  const outermost: Entry[] = [];
  let indent = Infinity;
  for (const entry of entries) {
    if (entry.kind === 'heading') indent = Infinity;
    if (entry.kind !== 'box') continue;
    if (entry.id?.isCertain) kinds.add(entry.id.kind);
    if (entry.indent > indent) continue;
    indent = entry.indent;
    outermost.push(entry);
  }
  if (outermost.some((entry) => entry.id?.isCertain)) return kinds;

  for (const kind of ['task', 'number', 'key'] as const) {
    // Counted once each, since a label such as "P1" repeats and an id seldom does.
    const ids = new Set(outermost.flatMap(({ id }) => (id?.kind === kind ? [id.id] : [])));
    if (ids.size > Math.max(outermost.length / 2, kind === 'key' ? 1 : 0)) kinds.add(kind);
  }
  return kinds;
}
