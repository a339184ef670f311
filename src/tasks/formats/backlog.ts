import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { countLeftOut, findSteps } from '../markdown/completeList';
import { findTaskHeadings } from '../markdown/findTaskHeadings';
import { findUnderHeadings, isTicked, parseMarkdown, toMarkdown, toStepMarks } from '../markdown/Markdown';
import type { Entry } from '../markdown/outline';
import type { ParsedTask, TaskList } from '../ParsedTask';
import { type TaskRecord, toReading } from '../records/toReading';
import { findFrontMatter, parseFields } from '../records/yaml';
import { toState } from '../statusWords';
import { TaskFile, unsupported } from '../TaskFile';
import type { Reading, TaskFormat } from '../TaskFormat';
import { toSortKey } from '../TaskIds';
import { listMarkdown, readTextFile } from '../textFiles';
import { addWarnings, collectWarnings } from '../warnings';

/** The statuses that a project writes for a task that is done, and for a new one. */
type Statuses = { done: string; open: string };
type Item = TaskRecord &
  Pick<TaskList, 'leftOut' | 'openLeftOut'> & { id: string; parentId?: string; ordinal: number };

const NOTES = /^(?:implementation (?:plan|notes)|final summary|notes|comments)\b/i;
const OWN_SECTIONS =
  /^(?:description|acceptance criteria|definition of done|implementation (?:plan|notes))\b/i;
const SETTINGS = ['../config.yml', '../config.yaml', '../../backlog.config.yml'];
/** As in "task-12 - Add login.md". */
const FILE_NAME = /^([a-z]{1,20}-\d[\d.]{0,20})(?= |\.md$)/i;

/** Backlog.md: each task is a file, with its status in the front matter, and its criteria as checkboxes. */
export const backlog: TaskFormat = {
  name: 'backlog',
  recognises(file) {
    if (!hasTaskFields(file)) return false;
    if (FILE_NAME.test(basename(file.name)) && hasField(file, 'created_date')) return true;
    // Lists of other formats have such fields too.
    const markdown = file.as(parseMarkdown);
    const under = (pattern: RegExp): Set<Entry> =>
      new Set(findUnderHeadings(markdown, (title) => pattern.test(title)));
    const own = under(OWN_SECTIONS);
    const others = markdown.entries.filter((entry) => entry.kind === 'box' && !own.has(entry));
    const hasTaskIds = markdown.entries.some(({ kind, id }) => kind === 'box' && id?.kind === 'task');
    if (hasField(file, 'created_date') && under(/^description$/i).size > 0) return !hasTaskIds;
    return others.length === 0 && !hasTaskIds && file.as(findTaskHeadings).length === 0;
  },
  read: (file) => readFiles([file], file.path && dirname(file.path), false),
  folder: {
    holdsList(path) {
      const files = listMarkdown(path)
        .slice(0, 20)
        .map((one) => new TaskFile(readTextFile(one).text, one));
      const tasks = files.filter(
        (file) => hasTaskFields(file) && (FILE_NAME.test(basename(file.name)) || backlog.recognises(file)),
      );
      return tasks.length * 2 >= Math.max(files.length, 1);
    },
    read: (files, path, first) => readFiles(files, path, true, first),
  },
};

function hasField(file: TaskFile, key: string): boolean {
  return new RegExp(`^${key} *:`, 'im').test(file.as(findFrontMatter)?.yaml ?? '');
}

function hasTaskFields(file: TaskFile): boolean {
  return ['id', 'title', 'status'].every((key) => hasField(file, key));
}

function readFiles(
  files: readonly TaskFile[],
  folder: string | undefined,
  isFolder: boolean,
  first?: readonly ParsedTask[],
): Reading {
  const statuses = readStatuses(folder);
  const others = files.filter((file) => !hasTaskFields(file));
  const items = files
    .filter(hasTaskFields)
    .map((file) => ({ ...toItem(file, statuses), ...(isFolder && { file: basename(file.name) }) }))
    .sort((a, b) => a.ordinal - b.ordinal || toSortKey(a.id).localeCompare(toSortKey(b.id)));

  const reading = toReading(link(items, folder), {
    first,
    describeUnknown: isFolder ? undefined : describeOutside,
  });
  const { list } = reading;
  list.leftOut = items.reduce((sum, { leftOut }) => sum + leftOut, 0);
  const open = items.flatMap(({ openLeftOut = [], file }) =>
    openLeftOut.map(({ line }) => ({ line, ...(file && { file }) })),
  );
  if (open.length > 0) list.openLeftOut = open;
  const unread = others.map(({ name }) => basename(name)).filter((name) => !/^readme\./i.test(name));
  const problem = 'it lacks an id, a title or a status in its front matter, so it is left out.';
  const warnings = collectWarnings((warn) => unread.forEach((file) => warn({ file, line: 1 }, problem)));
  addWarnings(list, warnings);
  return reading;
}

function describeOutside(id: string): string {
  return `it depends on ${id}, which is not in this list. Make sure that it is done, or name the whole folder.`;
}

/** Backlog.md takes the last of a project's statuses for done. Some projects put "Blocked" after "Done". */
function readStatuses(folder: string | undefined): Statuses {
  const path = folder && SETTINGS.map((name) => join(folder, name)).find((one) => existsSync(one));
  const line = path && /^statuses:.*(?:\s+- .*)*/im.exec(readTextFile(path).text)?.[0];
  const all = (line && parseFields(new TaskFile(line, path)).get('statuses')?.values) || [];
  const done =
    all.findLast((status) => toState(status) === 'done') ??
    all.findLast((status) => toState(status) !== 'skipped' && !/blocked|hold/i.test(status));
  return { done: done ?? 'Done', open: all[0] ?? 'To Do' };
}

function toItem(file: TaskFile, statuses: Statuses): Item {
  const { yaml, start, end } = file.as(findFrontMatter)!;
  const fields = parseFields(file, yaml, start);
  const [id, title, status] = ['id', 'title', 'status'].map((key) => fields.get(key)?.values[0]);
  if (!id || !title || !status) {
    const key = id ? (title ? 'status' : 'title') : 'id';
    throw unsupported(
      file.name,
      file.lineAt(fields.get(key)?.start ?? 0),
      `this task has no ${key}`,
      'Give it one.',
    );
  }
  const state = status.toLowerCase() === statuses.done.toLowerCase() ? 'done' : toState(status);
  const { start: statusStart, text } = fields.get('status')!;
  const quote = (value: string): string => {
    const [mark = ''] = /^['"]/.exec(text) ?? [];
    return /^[\p{L}\p{N}][\p{L}\p{N} -]*$/u.test(value) ? mark + value + mark : JSON.stringify(value);
  };
  const mark = {
    name: 'status',
    start: statusStart,
    text: text.trimEnd(),
    isDone: state === 'done',
    done: quote(statuses.done),
    open: quote(statuses.open),
  };

  const markdown = file.as(parseMarkdown);
  const body = markdown.entries.filter((entry) => entry.start > file.lineAt(end));
  const notes = new Set(findUnderHeadings(markdown, (heading) => NOTES.test(heading), { withHeading: true }));
  const headed = findUnderHeadings(markdown, (heading) => /acceptance criteria/i.test(heading));
  const criteria = findSteps(headed.length > 0 ? headed : body.filter((entry) => /^#\d/.test(entry.text)));
  const taken = criteria.filter((box) => state !== 'done' || isTicked(box));
  return {
    id,
    title,
    state,
    line: 1,
    details: toMarkdown(
      body.filter((entry) => !notes.has(entry)),
      markdown.lines,
    ),
    notes: toMarkdown([...notes], markdown.lines),
    needs: fields.get('dependencies')?.values ?? [],
    parentId: (fields.get('parent_task_id') ?? fields.get('parent'))?.values[0],
    ordinal: Number(
      /^-?[\d.]+$/.exec(fields.get('ordinal')?.values[0] ?? '')?.[0] ?? Number.MAX_SAFE_INTEGER,
    ),
    marks: [mark, ...toStepMarks(file, criteria)],
    subtasks: [],
    hasOwnWork: criteria.length > 0,
    ...countLeftOut(markdown, new Set(taken.map((box) => box.start))),
  };
}

/** Resolves the ids that tasks name, and returns the tasks that have no parent. */
function link(items: Item[], folder: string | undefined): Item[] {
  // "task-7", "TASK-007" and "7" are one task, also after a project has changed its prefix.
  const toKey = (id: string): string => toSortKey(id.replace(/^[a-z]+-(?=\d)/i, ''));
  const byId = new Map(
    items.flatMap((item) => [toKey(item.id), item.id.toLowerCase()].map((key) => [key, item])),
  );
  const find = (id = ''): Item | undefined => byId.get(id.toLowerCase()) ?? byId.get(toKey(id));
  const completed = folder && join(folder, '../completed');
  const names = completed && existsSync(completed) ? readdirSync(completed) : [];
  const done = new Set(names.map((name) => toKey(FILE_NAME.exec(name)?.[1] ?? name)));

  const parents = new Map<Item | undefined, Item>();
  return items.filter((item) => {
    item.needs = item.needs.flatMap((id) => find(id)?.id ?? (done.has(toKey(id)) ? [] : id));
    const parent = find(item.parentId);
    let above = parent;
    while (above && above !== item) above = parents.get(above);
    if (!parent || above) return true;
    parents.set(item, parent);
    parent.subtasks.push(item);
    return false;
  });
}
