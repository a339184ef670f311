import { HarnessError } from '../events/HarnessError';
import type { ParsedTask } from '../tasks/ParsedTask';

/** A task in words, a parsed task, or a ticket. */
export type TaskInput =
  | string
  | (Pick<ParsedTask, 'description'> & Partial<Pick<ParsedTask, 'id' | 'details'>> & { title?: string });

/** A task as an agent reads it. Ticking a task or moving it in its file does not change this. */
export function formatTask(task: TaskInput): string {
  if (typeof task === 'string') return task;
  if (typeof task?.description !== 'string') {
    throw new HarnessError('INVALID_USAGE', 'A task must be a string, or an object with a description.');
  }
  const headline = [task.id, task.title && `${task.title}:`, task.description].filter(Boolean).join(' ');
  return [headline, task.details].filter(Boolean).join('\n');
}
