import { findTaskHeadings } from '../markdown/findTaskHeadings';
import { findTopBoxes, findUnderHeadings, type Markdown, parseMarkdown } from '../markdown/Markdown';
import type { Entry } from '../markdown/outline';
import { readWithSteps } from '../markdown/readWithSteps';
import type { TaskFormat } from '../TaskFormat';

const TASK = /^[*_]{0,2}task[*_]{0,2} ?[:：]/i;
const NUMBERED_TASK = /^[*_]{0,2}task [\d.]{1,12}[a-z]?\b/i;
const STEP = /^[*_]{0,2}sub-?task\b/i;
const CHECKLIST = /criteria|definition of done|checklist|^notes\b|^verification$/i;

/** The check by a person with which Conductor ends each phase. It is a task of its own, wherever it stands. */
export function isPhaseCheck({ kind, text }: Entry): boolean {
  return kind === 'box' && TASK.test(text) && /conductor - user manual verification/i.test(text);
}

/** Conductor's plan.md: a task is a "Task:" box, and the boxes under it are its steps. */
export const conductor: TaskFormat = {
  name: 'conductor',
  recognises(file) {
    const markdown = file.as(parseMarkdown);
    if (!markdown.entries.some(({ kind, text }) => kind === 'box' && TASK.test(text))) return false;
    const boxes = findTaskBoxes(markdown);
    const labelled = boxes.filter(isLabelled).length;
    return labelled * 3 > boxes.length && labelled > file.as(findTaskHeadings).length;
  },
  read(file, first) {
    const markdown = file.as(parseMarkdown);
    return readWithSteps(markdown, findTaskBoxes(markdown), first);
  },
};

function isLabelled({ text }: Entry): boolean {
  return TASK.test(text) || NUMBERED_TASK.test(text);
}

/** A top box that lacks the label is a task too, unless it is a phase that holds tasks, or part of a checklist. */
function findTaskBoxes(markdown: Markdown): Entry[] {
  const top = new Set(findTopBoxes(markdown.entries));
  const checklists = new Set(
    findUnderHeadings(markdown, (title) => CHECKLIST.test(title) && !/phase/i.test(title)),
  );
  const tasks = new Set<Entry>();
  let [labelled, unlabelled]: (Entry | undefined)[] = [];

  for (const entry of markdown.entries) {
    if (entry.kind === 'heading' || top.has(entry)) labelled = unlabelled = undefined;
    if (entry.kind !== 'box') continue;
    // A stray space does not make a step.
    if (labelled && entry.indent > labelled.indent + 1 && !isPhaseCheck(entry)) continue;
    if (isLabelled(entry)) {
      if (unlabelled && !isPhaseCheck(entry)) tasks.delete(unlabelled);
      tasks.add((labelled = entry));
    } else if (top.has(entry) && !STEP.test(entry.text) && !checklists.has(entry)) {
      tasks.add((unlabelled = entry));
    }
  }
  return [...tasks];
}
