// What the reader of one format supplies. `formats/index.ts` lists the readers.
import type { ParsedTask, TaskList } from './ParsedTask';
import type { TaskFile } from './TaskFile';

/** A stretch of a file that says whether a task, or a step of it, is done. It is empty where a mark can be added. */
export interface Mark {
  /** Tells it from the other marks of its task, also after the file is edited. */
  name: string;
  /** Its offset in the file's text. */
  start: number;
  text: string;
  isDone: boolean;
  /** What to write in place of `text` to tick it, and to open it. */
  done: string;
  open: string;
}

export interface Reading {
  list: TaskList;
  /** For each task, all that a tick changes. A reader writes nothing itself. */
  marks: Mark[][];
}

/**
 * A run reads its list again and again, and then passes the tasks as it `first` read them. A reader must then keep to
 * the choices that it made, so that an added line cannot change what counts as a task.
 */
export interface TaskFormat {
  /** Lists are stored with this name, so it never changes. */
  name: string;
  recognises(file: TaskFile): boolean;
  read(file: TaskFile, first?: readonly ParsedTask[]): Reading;
  /** Only for a format that keeps each task in a file of its own. */
  folder?: {
    holdsList(path: string): boolean;
    read(files: readonly TaskFile[], path: string, first?: readonly ParsedTask[]): Reading;
  };
}
