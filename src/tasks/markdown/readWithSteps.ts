import type { ParsedTask } from '../ParsedTask';
import type { Reading } from '../TaskFormat';
import { buildTasks } from './buildTasks';
import { completeList } from './completeList';
import { findIdKinds } from './findIdKinds';
import type { Markdown } from './Markdown';
import type { Entry } from './outline';
import { refuseHiddenTasks } from './refuseHiddenTasks';

/** Reads a list in which these boxes are the tasks, and the boxes under them are their steps. */
export function readWithSteps(markdown: Markdown, boxes: Entry[], first?: readonly ParsedTask[]): Reading {
  const tasks = new Set(boxes.filter(({ text }) => text !== ''));
  const kinds = findIdKinds(boxes);
  const found = buildTasks(markdown, {
    isTask: (box) => tasks.has(box),
    findId: ({ id }) => (id && kinds.has(id.kind) ? id : undefined),
    hasSteps: true,
  });
  const reading = completeList(markdown, found);
  if (!first) refuseHiddenTasks(markdown, reading.list.tasks);
  return reading;
}
