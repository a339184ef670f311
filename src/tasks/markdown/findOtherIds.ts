import { prefixOf } from '../TaskIds';
import type { IdKind, LeadingId } from './leadingId';
import { findTopBoxes, findUnderHeadings, type Markdown } from './Markdown';
import type { Entry } from './outline';

/** Such as `VF` or `VE-BROWSER`. */
const LETTERS = /^(\*{0,2})([A-Z]{1,3}\d{0,3}(?:-[A-Z\d]{1,12})?)[.:]?\1[.:]? (.*)/;
const TAG = /^\[[A-Z][^\]]{0,30}\](?!\()/;
/** These name what a specification asks for, or how urgent it is. */
const NO_TASK = /^(?:CHK|SC|N?FR|AC|REQ|R(?=-)|US|UC|DOD|EC|P(?=\d\b)|UTF|SHA|ISO|RFC)(?![A-Z])/;
const CHECKLIST =
  /checklist|criteria|definition of done|metrics|requirements|coverage|traceability|questions|risks|assumptions|decisions/i;

/**
 * The top boxes that have a second kind of id, as `V1` is beside `1.1`. A word such as "S3" looks the same, so it
 * needs a tag after it, a place among the tasks, or others like it. The ids in `known` need nothing.
 */
export function findOtherIds(
  markdown: Markdown,
  kinds: ReadonlySet<IdKind>,
  known: ReadonlySet<string>,
): Map<Entry, LeadingId> {
  const hasMainId = ({ id }: Entry): boolean => id !== undefined && kinds.has(id.kind);
  const boxes = findTopBoxes(markdown.entries);
  const candidates = boxes.flatMap((box, at) => {
    const id = hasMainId(box) ? undefined : box.id?.kind === 'key' ? box.id : parseLetters(box.text);
    return id && !NO_TASK.test(id.id) ? { box, id, neighbours: [boxes[at - 1], boxes[at + 1]] } : [];
  });
  if (candidates.length === 0) return new Map();

  const checklists = new Set(findUnderHeadings(markdown, (title) => CHECKLIST.test(title)));
  const sections = numberSections(markdown.entries);
  const series = new Map<string, Set<string>>();
  for (const { id } of candidates) {
    if (/\d/.test(id.id)) series.set(prefixOf(id.id), (series.get(prefixOf(id.id)) ?? new Set()).add(id.id));
  }
  const tasks = candidates.filter(({ box, id: { id, rest }, neighbours }) => {
    if (known.has(id) || TAG.test(rest)) return true;
    if (checklists.has(box)) return false;
    if (!/\d/.test(id)) return id.length === 2 && series.has(id[0]!.toLowerCase()) && /^\p{Lu}/u.test(rest);
    const isAmongTasks = neighbours.some(
      (other) => other && hasMainId(other) && sections.get(other) === sections.get(box),
    );
    const isFirstOfSeries = /^\D+0*1$/.test(id);
    return (
      series.get(prefixOf(id))!.size > 1 || ((isAmongTasks || isFirstOfSeries) && !/^\p{Ll}/u.test(rest))
    );
  });
  return new Map(tasks.map(({ box, id }) => [box, id]));
}

function parseLetters(text: string): LeadingId | undefined {
  const [, , id, rest = ''] = LETTERS.exec(text) ?? [];
  return id ? { id, kind: 'key', isCertain: false, labelled: false, rest } : undefined;
}

function numberSections(entries: readonly Entry[]): Map<Entry, number> {
  let section = 0;
  return new Map(entries.map((entry) => [entry, entry.kind === 'heading' ? ++section : section]));
}
