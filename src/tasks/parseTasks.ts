import { HarnessError } from '../events/HarnessError';
import { buildTasks } from './buildTasks';
import { idKinds } from './idKinds';
import { outline } from './outline';
import type { ParsedTask } from './ParsedTask';
import { refuseOtherForms } from './refuseOtherForms';
import { scanLines } from './scanLines';
import { EXPECTED_FORM, unsupported } from './unsupported';

/** What a task file holds. */
export interface TaskList {
  /** In the order of the file. Never empty. */
  tasks: ParsedTask[];
  /** How many checkboxes are not tasks: details and checklists. Fenced and commented ones do not count. */
  leftOut: number;
}

/** Reads the tasks in a Markdown text, by the rules of docs/task-files.md. `name` is for messages. */
export function parseTasks(markdown: string, name = 'The task list'): TaskList {
  const lines = scanLines(markdown, name);
  const entries = outline(lines);
  const tasks = buildTasks(lines, entries, idKinds(entries));
  refuseOtherForms(entries, tasks, name);
  const boxes = entries.filter((entry) => entry.box);
  if (tasks.length > 0) return { tasks, leftOut: boxes.length - tasks.length };

  const sample = boxes.find((entry) => entry.kind === 'sample');
  if (sample)
    throw unsupported(name, sample.start, 'this list is indented as code', 'Move it to the margin.');
  const aside = /\[[ xX]\] +\S/.test(markdown) ? ' Checkboxes in code and comments are examples.' : '';
  throw new HarnessError('TASK_FILE_EMPTY', `${name} has no tasks.${aside} ${EXPECTED_FORM}`);
}
