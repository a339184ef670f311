import { stripVTControlCharacters } from 'node:util';
import { addDependencies } from '../addDependencies';
import { markManual } from '../markManual';
import { markSkipped, saysSkipped } from '../markSkipped';
import { markTestFirst } from '../markTestFirst';
import type { ParsedTask } from '../ParsedTask';
import type { Mark, Reading } from '../TaskFormat';
import { addProse } from './addProse';
import { findLayout } from './findLayout';
import { isTicked, type Markdown, toBoxMark, toStepMarks } from './Markdown';
import type { Entry } from './outline';

/** A task that a reader has found in Markdown. */
export interface Found {
  task: ParsedTask;
  /** Its own checkbox, or else its other marks. */
  box?: Entry;
  marks?: Mark[];
  details: Entry[];
  /** The boxes among its details are ticked with it. */
  hasSteps?: boolean;
}

/** An open box in a form that is not read: in a table, in a heading, or behind colour codes. */
const STRAY_BOX = /^(?:[^\p{L}`]{0,40}|\|.{0,400}\| ?)\[ \](?!\()/u;

const FOR_PERSON = /\[(?:manual|human)\](?!\()|\bhuman only\b/i;

/** Adds what all lists in Markdown have: kinds of task, dependencies, prose, marks, and the boxes that are left out. */
export function completeList(markdown: Markdown, found: readonly Found[]): Reading {
  const { file, lines, entries } = markdown;
  const tasks = found.map(({ task }) => task);
  const details = found.map((one) => one.details);
  const layout = findLayout(lines, entries, tasks, details);
  // The tildes of a struck task go with its id, so its description does not show them.
  for (const { task, box } of found)
    task.skipped ||= box?.text.startsWith('~~') === true && saysSkipped(box.text);
  tasks.forEach((task, at) => {
    const isNew = at > 0 && layout.sectionOf[at] !== layout.sectionOf[at - 1];
    if (isNew && task.phase === tasks[at - 1]!.phase) task.startsPhase = true;
  });
  markSkipped(tasks, layout);
  markManual(tasks, layout);
  markTestFirst(tasks, layout);
  const warnings = addDependencies(tasks, details, layout);

  const steps = found.map(({ details, hasSteps }) => (hasSteps ? findSteps(details) : []));
  const marks = found.map(({ box, marks = [] }, at) => [
    ...(box ? [toBoxMark(file, box, 'box')] : marks),
    ...toStepMarks(file, steps[at]!),
  ]);
  const taken = new Set(tasks.map(({ line }) => line - 1));
  steps.forEach((own, at) => {
    for (const step of own) if (tasks[at]!.status === 'pending' || isTicked(step)) taken.add(step.start);
  });
  const list = {
    tasks,
    ...countLeftOut(markdown, taken),
    ...addProse(tasks, layout, lines),
    ...(warnings.length > 0 && { warnings }),
  };
  return { list, marks };
}

/** The boxes among a task's details that its tick changes: not one that is skipped, or marked for a person. */
export function findSteps(details: readonly Entry[]): Entry[] {
  return details.filter(
    (entry) =>
      entry.kind === 'box' && (isTicked(entry) || !(saysSkipped(entry.text) || FOR_PERSON.test(entry.text))),
  );
}

/** `taken` holds the lines, from 0, of the tasks and their steps. */
export function countLeftOut(
  { lines, entries }: Markdown,
  taken: ReadonlySet<number>,
): Pick<Reading['list'], 'leftOut' | 'openLeftOut'> {
  const others = entries.filter(({ start }) => !taken.has(start));
  const isOpen = (entry: Entry): boolean => {
    if (entry.box) return !isTicked(entry);
    const isExample = entry.kind === 'code' && !lines[entry.start]!.doubt;
    return !isExample && entry.text.includes('[ ]') && STRAY_BOX.test(stripVTControlCharacters(entry.text));
  };
  const openLeftOut = others.filter(isOpen).map(({ start }) => ({ line: start + 1 }));
  return { leftOut: others.filter(({ box }) => box).length, ...(openLeftOut.length > 0 && { openLeftOut }) };
}
