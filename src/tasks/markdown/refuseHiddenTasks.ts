import { countWhile } from '../../events/countWhile';
import type { ParsedTask } from '../ParsedTask';
import { unsupported } from '../TaskFile';
import { toSortKey } from '../TaskIds';
import { classifyId, parseLeadingId } from './leadingId';
import type { Markdown } from './Markdown';

const HEADING = /^#{1,6} (?:\[.\] )?/;
const CHECKBOX = /^(?:[-*+]|\d{1,9}[.)]) \[.\]\*? /;

/** Refuses a file in which code holds what looks like the next task of the list. */
export function refuseHiddenTasks({ file, lines, entries }: Markdown, tasks: readonly ParsedTask[]): void {
  const ids = new Set(tasks.map(({ id }) => id));
  for (const { start, text } of entries) {
    const { openedAt, doubt } = lines[start]!;
    if (openedAt === undefined) continue;
    const above = countWhile(tasks, ({ line }) => line <= start);
    const [before, after] = [tasks[above - 1], tasks[above]];
    // Code that looks sound hides a task only if that fills a gap in the list.
    if (!doubt && !(before && after)) continue;
    const neighbour = before ?? after;
    const model = neighbour && lines[neighbour.line - 1]!;
    const opening = (model?.kind === 'heading' ? HEADING : CHECKBOX).exec(text)?.[0];
    if (!opening || (model?.level && !opening.startsWith(`${'#'.repeat(model.level)} `))) continue;

    const id = parseLeadingId(text.slice(opening.length));
    const fitsIn = (key: string): boolean =>
      (!before || toSortKey(before.id) < key) && (!after || key < toSortKey(after.id));
    const isTask =
      neighbour && !neighbour.generatedId
        ? id?.kind === classifyId(neighbour.id) &&
          id.labelled === /task \d/i.test(model!.text.slice(0, 30)) &&
          !ids.has(id.id) &&
          fitsIn(toSortKey(id.id))
        : doubt === 'unbalanced' && model?.kind !== 'heading';
    if (!isTask) continue;
    const cause = `this code fence is not closed where it should be, and hides the task on line ${start + 1}`;
    throw unsupported(
      file.name,
      openedAt,
      cause,
      'Close each fence, and give one that holds others more backticks.',
    );
  }
}
