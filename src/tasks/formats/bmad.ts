import { findTaskHeadings } from '../markdown/findTaskHeadings';
import { findTopBoxes, findUnderHeadings, type Markdown, parseMarkdown } from '../markdown/Markdown';
import type { Entry } from '../markdown/outline';
import { readWithSteps } from '../markdown/readWithSteps';
import type { TaskFormat } from '../TaskFormat';

const OWN_HEADING = /^\P{L}{0,12}tasks? ?(?:[/&]|and) ?sub-?tasks?\b/iu;
/** These hold the tasks only in a file that is a story by its other headings. */
const PLAIN_HEADING = /^\P{L}{0,12}(?:\w{1,20} )?tasks(?: (?:&|and) acceptance| completed)?\P{L}{0,12}$/iu;
const STORY_HEADING = /^\P{L}{0,12}(?:story \d|dev agent record|dev notes|qa results)/iu;
const RECORD_HEADING = /^\P{L}{0,12}(?:dev agent record|qa results)/iu;

/** A BMAD story: a task is a top box under "Tasks / Subtasks", and the boxes under it are its steps. */
export const bmad: TaskFormat = {
  name: 'bmad',
  recognises(file) {
    const markdown = file.as(parseMarkdown);
    const section = new Set(findSection(markdown));
    const headings = file.as(findTaskHeadings);
    // A story whose tasks are not yet written has none, whatever other boxes it has.
    if (section.size === 0)
      return headings.length === 0 && isStory(markdown) && hasHeading(markdown, OWN_HEADING);
    const goesOn = findTopBoxes(markdown.entries).some((box) => box.id?.isCertain && !section.has(box));
    return (isStory(markdown) || !goesOn) && !headings.some(({ entry }) => section.has(entry));
  },
  read(file, first) {
    const markdown = file.as(parseMarkdown);
    const boxes = findTopBoxes(findSection(markdown));
    const tasks = boxes.filter(({ text }, at) => at === 0 || !/^[*_]{0,2}sub-?task/i.test(text));
    const reading = readWithSteps(markdown, tasks, first);
    reading.list.isDocument = true;
    return reading;
  },
};

function hasHeading({ entries }: Markdown, pattern: RegExp): boolean {
  return entries.some(({ kind, text }) => kind === 'heading' && pattern.test(text));
}

function isStory(markdown: Markdown): boolean {
  return hasHeading(markdown, STORY_HEADING);
}

/** The section with the tasks. The agent's record may repeat them, and counts only if it alone has them. */
function findSection(markdown: Markdown): Entry[] {
  const takesPlain = isStory(markdown);
  const all = findUnderHeadings(
    markdown,
    (title) => OWN_HEADING.test(title) || (takesPlain && PLAIN_HEADING.test(title)),
  );
  if (all.length === 0) return all;
  const record = new Set(findUnderHeadings(markdown, (title) => RECORD_HEADING.test(title)));
  const choices = [all.filter((entry) => !record.has(entry)), all];
  return choices.find((entries) => entries.some(({ kind, text }) => kind === 'box' && text)) ?? [];
}
