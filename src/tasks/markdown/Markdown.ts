import type { TaskFile } from '../TaskFile';
import type { Mark } from '../TaskFormat';
import { type Entry, outline } from './outline';
import { type Line, scanLines } from './scanLines';

/** A task file as the readers of Markdown see it. */
export interface Markdown {
  file: TaskFile;
  lines: Line[];
  entries: Entry[];
}

export function parseMarkdown(file: TaskFile, options?: { mendsFences: boolean }): Markdown {
  const lines = scanLines(file.text, file.name, options);
  return { file, lines, entries: outline(lines) };
}

/** The checkboxes that stand under no other checkbox. */
export function findTopBoxes(entries: readonly Entry[]): Entry[] {
  let indent = Infinity;
  return entries.filter((entry) => {
    if (entry.kind === 'heading') indent = Infinity;
    if (entry.kind !== 'box' || entry.indent > indent) return false;
    indent = entry.indent;
    return true;
  });
}

/** The entries under the headings that pass a test, with their subheadings and what those hold. */
export function findUnderHeadings(
  { lines, entries }: Markdown,
  fits: (title: string) => boolean,
  { withHeading = false } = {},
): Entry[] {
  let level: number | undefined;
  return entries.filter(({ kind, start, text }) => {
    if (kind !== 'heading' || lines[start]!.level! > (level ?? Infinity)) return level !== undefined;
    level = fits(text) ? lines[start]!.level : undefined;
    return withHeading && level !== undefined;
  });
}

export function isTicked({ box }: Entry): boolean {
  return /x/i.test(box?.mark ?? '');
}

/** What stands in a checkbox. `scanLines` and `outline` accept a box only as the first bracket of its line. */
export function toBoxMark(file: TaskFile, box: Entry, name: string): Mark {
  const start = file.text.indexOf('[', file.startOf(box.start)) + 1;
  const text = file.text.slice(start, file.text.indexOf(']', start));
  return { name, start, text, isDone: isTicked(box), done: 'x', open: ' ' };
}

/** The marks of a task's steps, each named by its text. */
export function toStepMarks(file: TaskFile, steps: readonly Entry[]): Mark[] {
  const counts = new Map<string, number>();
  return steps.map((step) => {
    const words = step.text.slice(0, 60);
    counts.set(words, (counts.get(words) ?? 0) + 1);
    return toBoxMark(file, step, `${counts.get(words)} ${words}`);
  });
}

/** The lines of these entries, moved to the margin, with one kind of bullet. */
export function toMarkdown(entries: readonly Entry[], lines: readonly Line[]): string {
  const texts = entries.flatMap(({ kind, start, end }, index) => {
    const own = lines.slice(start, end).map((line) => line.text.trimEnd());
    if (kind === 'heading') own[0] = `${'#'.repeat(lines[start]!.level!)} ${own[0]}`;
    if (kind === 'box' || kind === 'bullet') {
      own[0] = own[0]!.replace(/^(\s*)[*+]/, '$1-').replace(/^([^[]*)\[X\]/, '$1[x]');
    }
    return index > 0 && lines[start - 1]!.text.trim() === '' ? ['', ...own] : own;
  });
  const margin = texts.reduce((least, text) => (text ? Math.min(least, text.search(/\S/)) : least), Infinity);
  return texts.map((text) => text.slice(margin)).join('\n');
}
