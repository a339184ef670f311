import { createHash } from 'node:crypto';
import type { ParsedTask } from './ParsedTask';

const LEADING_P =
  /^((?:[*`]{0,2}\[[^\]]{1,30}\][*`]{0,2} ?|\p{Extended_Pictographic}\uFE0F? ?){0,8}?)([*`]{0,2})\[P\]\2(?!\() ?/u;
const TRAILING_P = / (\*{0,2})\[P\]\1((?: \[[^\]]{1,30}\]){0,8})$/;

/** A task with no details yet. `id` is as written, or makes one from the description. `text` may hold a `[P]`. */
export function toTask(
  id: string | ((description: string) => string),
  text: string,
  { isDone, phase, line }: Pick<ParsedTask, 'phase' | 'line'> & { isDone: boolean },
): ParsedTask {
  const unmarked = text.includes('[P]') ? text.replace(LEADING_P, '$1').replace(TRAILING_P, '$2') : text;
  const description = unmarked.trim();
  const task: ParsedTask = {
    id: typeof id === 'string' ? id : id(description),
    description,
    status: isDone ? 'complete' : 'pending',
    phase,
    parallel: unmarked !== text,
    optional: false,
    line,
    details: '',
    dependsOn: [],
    manual: false,
    testFirst: false,
    skipped: false,
  };
  if (typeof id !== 'string') task.generatedId = true;
  return task;
}

/** Ids made from the text, so that they survive ticking and edits to other tasks. */
export function createIdGenerator(): (description: string) => string {
  const counts = new Map<string, number>();
  return (description) => {
    const id = `t-${createHash('sha256').update(description).digest('hex').slice(0, 4)}`;
    const count = (counts.get(id) ?? 0) + 1;
    counts.set(id, count);
    return count === 1 ? id : `${id}-${count}`;
  };
}
