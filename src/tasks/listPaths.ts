import { join } from 'node:path';
import type { ParsedTask, TaskList } from './ParsedTask';

/** Where the list is that was read from `given`, which may be a folder that holds it. */
export function pathOfList(given: string, { path }: TaskList): string {
  return path === undefined ? given : join(given, path);
}

/** The file that a task of the list at `path` is in. */
export function pathOfTask(path: string, { file }: ParsedTask): string {
  return file ? join(path, file) : path;
}
