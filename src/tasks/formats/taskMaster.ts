import { existsSync } from 'node:fs';
import { join } from 'node:path';
import {
  describeFields,
  fieldsOf,
  findField,
  itemsOf,
  type Node,
  parseJson,
  requireTitle,
  textOf,
  toFieldMark,
} from '../records/json';
import { type TaskRecord, toReading } from '../records/toReading';
import { toState } from '../statusWords';
import { TaskFile } from '../TaskFile';
import type { TaskFormat } from '../TaskFormat';
import { readTextFile } from '../textFiles';
import { FLAGS } from './prd';

const NOT_FOR_AGENTS = [
  'id',
  'title',
  'status',
  'dependencies',
  'subtasks',
  'priority',
  'parentid',
  'parenttaskid',
  'createdat',
  'updatedat',
  'complexity',
  'recommendedsubtasks',
  'expansionprompt',
];

/** A prd.json may call its array "tasks" too. */
const RALPH_KEYS = [...FLAGS, 'dependson'];
/** What `task-master update-subtask` appends to the details. */
const ADDED_INFO = /<info added on [^]*<\/info added on [^>]*>/;

/** Task Master's tasks.json: tasks with subtasks, under tags. Only the tag that is in use runs. */
export const taskMaster: TaskFormat = {
  name: 'task-master',
  recognises(file) {
    const tasks = findTags(file).flatMap(([, tasks]) => tasks);
    return tasks.length > 0 && !tasks.some((task) => findField(task, ...RALPH_KEYS));
  },
  read(file, first) {
    const tags = findTags(file);
    const names = tags.flatMap(([name, tasks]) => (tasks.length > 0 ? [name] : []));
    const current = first
      ? first.find(({ optional }) => !optional)?.phase
      : findCurrentTag(
          file,
          tags.map(([name]) => name),
          names,
        );
    const records = tags.flatMap(([phase, tasks]) => {
      const optional = phase !== null && current !== null && phase !== current;
      return tasks.map((task) => ({ ...toRecord(file, task, optional ? `${phase}:` : ''), phase, optional }));
    });
    const reading = toReading(records, { first });
    const others = names.filter((name) => name !== current);
    if (others.length > 0) {
      const note = `The tag in use is ${current}, so the tasks of ${others.join(', ')} run only if --only names them. \`task-master use-tag NAME\` changes the tag.`;
      reading.list.warnings = [note, ...(reading.list.warnings ?? [])];
    }
    return reading;
  },
};

/** The tasks of each tag. An older file has no tags. */
function findTags(file: TaskFile): [name: string | null, tasks: Node[]][] {
  const root = file.as(parseJson);
  return [[null, root] as const, ...fieldsOf(root)].flatMap(([name, tag]) => {
    const tasks = findField(tag, 'tasks');
    return tasks?.type === 'array' ? [[name, itemsOf(tasks)]] : [];
  });
}

function findCurrentTag(
  { path }: TaskFile,
  all: (string | null)[],
  filled: (string | null)[],
): string | null | undefined {
  if (all.length < 2) return all[0];
  const readSetting = (name: string, ...keys: string[]): string | undefined => {
    const settings = path && join(path, '../..', name);
    if (!settings || !existsSync(settings)) return undefined;
    const file = new TaskFile(readTextFile(settings).text, settings);
    return textOf(
      file,
      keys.reduce((node, key) => findField(node, key), parseJson(file)),
    );
  };
  const chosen = readSetting('state.json', 'currenttag');
  if (chosen && all.includes(chosen)) return chosen;
  const defaults = [readSetting('config.json', 'global', 'defaulttag'), 'master'];
  return defaults.find((name) => name !== undefined && filled.includes(name)) ?? filled[0];
}

/** `prefix` sets the ids of other tags apart, since each tag counts from 1. */
function toRecord(
  file: TaskFile,
  task: Node,
  prefix: string,
  parent?: { id: string; subtaskIds: Set<string | undefined> },
): TaskRecord {
  const { key, title } = requireTitle(file, task, 'title', 'name', 'description');
  const idOf = (node: Node): string | undefined => textOf(file, findField(node, 'id'));
  const own = idOf(task);
  const id = parent && own && !own.startsWith(`${parent.id}.`) ? `${parent.id}.${own}` : own;
  // A subtask names its siblings by their own numbers, and any other task in full.
  const resolve = (needed: string): string =>
    parent?.subtaskIds.has(needed) && needed !== own && !needed.includes('.')
      ? `${parent.id}.${needed}`
      : needed;
  const status = findField(task, 'status');
  const state = toState(textOf(file, status) ?? '');
  const subtasks = itemsOf(findField(task, 'subtasks')).filter(({ type }) => type === 'object');
  const family = { id: id ?? '', subtaskIds: new Set(subtasks.map(idOf)) };
  const except = [key, ...NOT_FOR_AGENTS.filter((name) => name !== 'subtasks' || subtasks.length > 0)];
  const text = describeFields(file, task, except);
  return {
    id: id && prefix + id,
    title,
    state,
    line: file.lineAt(task.offset) + 1,
    details: text
      .replace(ADDED_INFO, '')
      .replace(/(?<=^|\n)Details: (?=\n|$)/, '')
      .trim(),
    notes: ADDED_INFO.exec(text)?.[0],
    needs: itemsOf(findField(task, 'dependencies'))
      .flatMap((node) => textOf(file, node) ?? [])
      .map((needed) => prefix + resolve(needed)),
    marks: [
      toFieldMark(file, task, status, {
        key: 'status',
        isDone: state === 'done',
        done: '"done"',
        open: '"pending"',
      }),
    ],
    subtasks: subtasks.map((subtask) => toRecord(file, subtask, prefix, family)),
  };
}
