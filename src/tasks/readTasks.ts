import { readdirSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { codeOf } from '../events/HarnessError';
import { FORMATS } from './formats/index';
import type { TaskList } from './ParsedTask';
import { readList, type ReadOptions } from './parseTasks';
import { isFolder, unreadableError } from './textFiles';

/** Names that only a list has. */
const LIST =
  /^(?:(?:tasks|to-?dos?)(?:[-_. ].*)?\.(?:md|markdown)|.*[-_.]tasks\.md|@?fix_plan\.md|(?:prd|tasks)\.json)$/i;
/** These stand beside lists, and often have checkboxes of their own. */
const DOCUMENT =
  /^(?:spec|specification|design|requirements|proposal|research|data-model|quickstart|architecture|readme|changelog|contributing|claude|agents|gemini|index)\.|(?:checklists?|template)\.\w+$/i;
const OTHER_FOLDER =
  /^(?:\.(?!taskmaster$|backlog$|kiro$|ralph$|specify$).*|node_modules|archived?|completed|drafts|decisions|milestones|checklists|templates)$/i;
const MAX_DEPTH = 3;
const MAX_FOLDERS = 500;
const MAX_NAMED = 20;

/** Reads a task file of up to 10 MB, in UTF-8 or UTF-16, or the one list that a folder holds. */
export function readTasks(path: string, options?: ReadOptions): TaskList {
  const found = isFolder(path) ? findList(path) : path;
  const list = readList(found, options);
  return found === path ? list : { ...list, path: relative(path, found) };
}

/** The list that is nearest to the top of a folder. */
function findList(top: string): string {
  if (isListFolder(top)) return top;
  let folders = [top];
  for (let depth = 0; depth <= MAX_DEPTH && folders.length > 0; depth++) {
    const inner = folders.flatMap(listFolders).slice(0, MAX_FOLDERS);
    const lists = [...folders.flatMap(findListFiles), ...inner.filter(isListFolder)];
    if (lists.length === 1) return lists[0]!;
    if (lists.length > 1) {
      const more = lists.length > MAX_NAMED ? `\n  and ${lists.length - MAX_NAMED} more` : '';
      const names = lists.slice(0, MAX_NAMED).map((list) => `\n  ${list}`);
      throw unreadableError(`${top} holds several task lists. Name one of them:${names.join('')}${more}`);
    }
    folders = inner;
  }
  throw unreadableError(
    `${top} is a folder in which no task list was found. Name the file, such as tasks.md.`,
  );
}

function listFolders(folder: string): string[] {
  const entries = attempt(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  return entries.flatMap((entry) =>
    entry.isDirectory() && !OTHER_FOLDER.test(entry.name) ? join(folder, entry.name) : [],
  );
}

function isListFolder(path: string): boolean {
  return FORMATS.some(({ folder }) => attempt(() => folder?.holdsList(path)));
}

function findListFiles(folder: string): string[] {
  const paths = (attempt(() => readdirSync(folder)) ?? [])
    .map((name) => join(folder, name))
    .filter((path) => !isFolder(path));
  const named = paths.filter((path) => LIST.test(basename(path)) && !DOCUMENT.test(basename(path)));
  // Beside a list or a specification, plain checkboxes are more likely a checklist, as in spec-kit's plan.md.
  const isDoubtful = named.length > 0 || paths.some((path) => /^spec\.md$/i.test(basename(path)));
  const isList = (path: string): boolean => {
    const name = basename(path);
    if (!/^[^.].*\.(?:md|markdown)$/i.test(name) || DOCUMENT.test(name)) return false;
    try {
      const { format, tasks } = readList(path);
      if (format === 'headings') return named.length === 0 || !/^plan\./i.test(name);
      return !isDoubtful || format !== 'checkboxes' || tasks.some(({ generatedId }) => !generatedId);
    } catch (error) {
      // A list that is refused is still a list, and may be the one that is meant.
      return !isDoubtful && codeOf(error) === 'TASK_FILE_UNSUPPORTED';
    }
  };
  return paths.filter((path) => named.includes(path) || isList(path));
}

/** What cannot be read is no candidate. */
function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
