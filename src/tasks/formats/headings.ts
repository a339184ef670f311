import { stripVTControlCharacters } from 'node:util';
import { toBoxTask } from '../markdown/buildTasks';
import { completeList, findSteps, type Found } from '../markdown/completeList';
import { findHeadingSeries, findTaskHeadings, type TaskHeading } from '../markdown/findTaskHeadings';
import { isTicked, type Markdown, parseMarkdown, toMarkdown } from '../markdown/Markdown';
import type { Entry } from '../markdown/outline';
import { findStatusLine } from '../markdown/findStatusLine';
import { refuseHiddenTasks } from '../markdown/refuseHiddenTasks';
import { saysSkipped } from '../markSkipped';
import type { ParsedTask } from '../ParsedTask';
import type { TaskFile } from '../TaskFile';
import type { Mark, TaskFormat } from '../TaskFormat';
import { createIdGenerator, toTask } from '../toTask';
import { addWarnings, collectWarnings } from '../warnings';
import { isPhaseCheck } from './conductor';

const ADDED_MARK = ' ✅';
const RULE = /^[-*_ ]{3,}$/;

/** Ralphex, superpowers, and some spec-kit and OpenSpec lists: a task is a heading, with its whole section. */
export const headings: TaskFormat = {
  name: 'headings',
  recognises: (file) => file.as(findTaskHeadings).length > 0,
  read(file, first) {
    const markdown = file.as(parseMarkdown);
    const found = buildHeadingTasks(markdown, first ? findAgain(file, first) : file.as(findTaskHeadings));
    const reading = completeList(markdown, found);
    if (first) return reading;
    refuseHiddenTasks(markdown, reading.list.tasks);
    addWarnings(reading.list, findLookalikes(markdown, file.as(findTaskHeadings)));
    reading.list.isDocument = true;
    return reading;
  },
};

/** Warns of what looks like a task's heading, stands among the tasks, and is none. */
function findLookalikes({ lines, entries }: Markdown, headings: readonly TaskHeading[]): string[] {
  const tasks = new Set(headings.map(({ entry }) => entry));
  const ids = new Set(headings.map(({ id }) => id));
  const { start: top } = headings[0]!.entry;
  return collectWarnings((warn) => {
    for (const entry of entries) {
      const { kind, start } = entry;
      if (tasks.has(entry) || (kind !== 'text' && lines[start]!.level !== lines[top]!.level)) continue;
      const text = stripVTControlCharacters(entry.text);
      const id = (
        kind === 'text' ? /^#{2,6} ?(?:task |(?=t\d))([\w.-]*\w)/i : /^\W{0,4}tasks? (\d[\w.–-]*)/i
      ).exec(text)?.[1];
      if (id && !ids.has(id))
        warn({ line: start + 1 }, 'this is not read as a task. Write it as "### Task 3: …", with one id.');
    }
  });
}

/** The series of headings that has most of the tasks as first read. */
function findAgain(file: TaskFile, first: readonly ParsedTask[]): TaskHeading[] {
  const known = new Set(first.flatMap(({ id, description }) => [id, description]));
  const score = (series: TaskHeading[]): number =>
    series.reduce((sum, { id = '', text }) => sum + Number(known.has(id)) + Number(known.has(text)), 0);
  return file.as(findHeadingSeries).toSorted((a, b) => score(b) - score(a))[0] ?? [];
}

function buildHeadingTasks(markdown: Markdown, headings: readonly TaskHeading[]): Found[] {
  const generateId = createIdGenerator();
  const parents = new Set(headings.map(({ parent }) => parent));
  const indexes = new Map<TaskHeading | undefined, number>();
  const found: Found[] = [];

  for (const heading of headings) {
    const check = heading.body.findIndex(isPhaseCheck);
    const own = toFound(
      markdown,
      { ...heading, body: check < 0 ? heading.body : heading.body.slice(0, check) },
      generateId,
    );
    // No agent gets a parent, so a heading with steps of its own is a task beside those under it.
    const parent = indexes.get(heading.parent);
    if (parent !== undefined && findSteps(found[parent]!.details).length === 0) own.task.parent = parent;
    indexes.set(heading, found.push(own) - 1);
    if (check < 0) continue;
    const [box, ...details] = heading.body.slice(check) as [Entry, ...Entry[]];
    found.push({ task: toBoxTask(box, undefined, own.task.phase, generateId), box, details, hasSteps: true });
  }

  const allMarks = found.flatMap(({ marks = [] }) => marks);
  const ending = findOwnMark(allMarks, 'end') ?? ADDED_MARK;
  const status = findOwnMark(allMarks, 'status');
  for (const mark of allMarks)
    if (mark.name === 'status' && status && /\p{L}/u.test(mark.done)) mark.done = status;
  const unfinished = new Set<number | undefined>();
  for (const heading of headings.toReversed()) {
    const index = indexes.get(heading)!;
    const { task, marks = [], details } = found[index]!;
    const hasNoMark =
      marks.every(({ text, name }) => text === '' && name === 'end') && findSteps(details).length === 0;
    if (hasNoMark && !parents.has(heading)) marks.at(-1)!.done = ending;
    else if (hasNoMark && !unfinished.has(index)) task.status = 'complete';
    if (task.status === 'pending') unfinished.add(task.parent);
  }
  return found;
}

/** How the file itself marks a task as done, unless that says more, such as a date. */
function findOwnMark(marks: readonly Mark[], name: string): string | undefined {
  const isPlain = (text: string): boolean =>
    /^[^\p{L}\d]{0,8}(?:done|completed?)?[^\p{L}\d]{0,4}$/iu.test(text);
  return marks.find(
    (mark) =>
      mark.name === name && mark.isDone && isPlain(mark.text) && (name === 'end' || /\p{L}/u.test(mark.text)),
  )?.text;
}

function toFound(
  { file, lines }: Markdown,
  heading: TaskHeading,
  generateId: (text: string) => string,
): Found {
  const { entry, id, text, title, phase, body } = heading;
  const status = findStatusLine(file, body);
  // The status line is a mark, so a tick must not change the task's words.
  const words = body.filter((one) => one !== status?.entry);
  const details = words.slice(0, words.findLastIndex(({ text }) => !RULE.test(text)) + 1);
  const isSkipped = status?.isSkipped === true || saysSkipped(text);
  // A line through a skipped task does not say that it is done.
  const titleMarks = title.marks.filter(({ name }) => !(isSkipped && name.startsWith('struck')));
  const marks = [...titleMarks, ...(status?.marks ?? [])];

  // A checkbox or a status line is kept up with more care than an emoji, so it decides.
  const deciding = marks.find(({ name }) => name === 'box') ?? status?.marks[0];
  const steps = findSteps(details);
  const isTitleDone = titleMarks.some(({ isDone }) => isDone);
  const isDone = deciding?.isDone ?? (isTitleDone || (steps.length > 0 && steps.every(isTicked)));

  const task = toTask(id ?? generateId, text, { isDone, phase: phase?.text || null, line: entry.start + 1 });
  const parts = [toMarkdown(details, lines), status?.note && `Note on its status: ${status.note}`];
  Object.assign(task, { details: parts.filter(Boolean).join('\n\n'), skipped: isSkipped });
  return { task, marks, details: body, hasSteps: true };
}
