import { rule } from '../options/validate';
import type { ParsedTask } from '../tasks/ParsedTask';

const DEFAULT_TEMPLATE = '{id} {title}';
const PLACEHOLDER = /\{(\w+)\}/g;
const MAX_SUBJECT = 72;

export const COMMIT_TEMPLATE = rule(
  "text with no placeholders but {id}, {title} and {phase}, such as 'feat: {title} ({id})'",
  (value) =>
    typeof value === 'string' &&
    value.trim() !== '' &&
    [...value.matchAll(PLACEHOLDER)].every(([, name = '']) => ['id', 'title', 'phase'].includes(name)),
);

/** Fills in the template. A first line that is too long is cut, and repeated whole in the body. */
export function formatCommitMessage(
  task: Pick<ParsedTask, 'id' | 'description' | 'phase'>,
  template = DEFAULT_TEMPLATE,
): string {
  const values: Record<string, string> = { id: task.id, title: task.description, phase: task.phase ?? '' };
  const message = template.replace(PLACEHOLDER, (_, name: string) => values[name] ?? '').trim();
  // Git refuses an empty message, which '{phase}' gives for a task under no heading.
  if (message === '') return formatCommitMessage(task);
  const subject = [...message.split('\n', 1).join('')];
  return subject.length > MAX_SUBJECT
    ? `${subject.slice(0, MAX_SUBJECT - 1).join('')}…\n\n${message}`
    : message;
}
