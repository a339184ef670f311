import { parseTasks, type TaskList } from './parseTasks';
import { readTaskFile } from './TaskFile';

/** Reads the tasks in a Markdown file of up to 10 MB, in UTF-8 or UTF-16. */
export function readTasks(path: string): TaskList {
  return parseTasks(readTaskFile(path).text, path);
}
