import { HarnessError } from '../events/HarnessError';
import { readAsFirstRelease } from './formats/checkboxes';
import { FORMATS } from './formats/index';
import type { TaskList } from './ParsedTask';
import { TaskFile } from './TaskFile';
import type { Reading, TaskFormat } from './TaskFormat';
import { isFolder, readListFiles, type TextFile } from './textFiles';

export interface ReadOptions {
  /** Reads by the rules of release 0.1.0, for a run that it began. */
  asFirstRelease?: boolean;
}

/** Reads the tasks in a text, by the rules of docs/task-files.md. `name` is for messages. */
export function parseTasks(text: string, name = 'The task list', options?: ReadOptions): TaskList {
  return readFile(new TaskFile(text, name), options);
}

/** Reads the list that is this file, or this folder of one file a task. */
export function readList(path: string, options?: ReadOptions): TaskList {
  const files = readListFiles(path).map(toTaskFile);
  if (!isFolder(path)) return readFile(files[0]!, options);
  const format = FORMATS.find(({ folder }) => folder?.holdsList(path))!;
  return finish(format.folder!.read(files, path), format, path);
}

/** Reads the files of a list again, in the format that it had at `first`. It may find no tasks. */
export function readAgain(path: string, present: readonly TextFile[], first: TaskList): Reading {
  const files = present.map(toTaskFile);
  if (first.format === undefined) return readAsFirstRelease(files[0]!, first.tasks);
  const format = FORMATS.find(({ name }) => name === first.format);
  if (!format) {
    const message = `This release cannot read the format "${first.format}". Upgrade @openharness/sdk.`;
    throw new HarnessError('RECORDING_VERSION', message);
  }
  return files[0]?.path === path
    ? format.read(files[0], first.tasks)
    : format.folder!.read(files, path, first.tasks);
}

function toTaskFile({ text, path }: TextFile): TaskFile {
  return new TaskFile(text, path, path);
}

function readFile(file: TaskFile, { asFirstRelease }: ReadOptions = {}): TaskList {
  if (asFirstRelease) return readAsFirstRelease(file).list;
  const format = FORMATS.find((one) => one.recognises(file))!;
  return finish(format.read(file), format, file.name);
}

function finish({ list, marks }: Reading, format: TaskFormat, name: string): TaskList {
  if (list.tasks.length === 0)
    throw new HarnessError(
      'TASK_FILE_EMPTY',
      `${name} has the format ${format.name}, but no tasks. Add one.`,
    );
  list.tasks.forEach((task, at) => {
    if (task.status === 'complete') return;
    const written = marks[at]!.filter(
      ({ name, text, open }) => text !== open && !(name === 'box' && task.mark),
    );
    if (written.length > 0) task.marks = written.map(({ name, text }): [string, string] => [name, text]);
  });
  return { format: format.name, ...list };
}
