import type { Marble } from './parseMarbles';
import { timeText } from './timeText';

/** How many marbles are shown on each side of the first difference. */
const CONTEXT = 12;

/** The part of a long diagram that is worth showing. */
export function around<T>(marbles: T[], index: number): T[] {
  return marbles.slice(Math.max(0, index - CONTEXT), index + CONTEXT + 1);
}

/**
 * Two diagrams under a time line, with a column for each frame in which either has something, and a mark
 * under the first difference. Spaces take no time, so each line is still a diagram.
 */
export function alignDiagrams(expected: Marble[], actual: Marble[], difference: number): string {
  const shown = [expected, actual].flatMap((marbles) => around(marbles, difference));
  const frames = [...new Set(shown.map(({ frame }) => frame))].sort((a, b) => a - b);
  const marked = Math.min(expected[difference]?.frame ?? Infinity, actual[difference]?.frame ?? Infinity);
  const rows = [
    ['time', ...frames.flatMap((frame) => ['', timeText(frame)])],
    ['expected', ...cellsOf(expected, difference, frames)],
    ['actual', ...cellsOf(actual, difference, frames)],
    ['', ...frames.flatMap((frame) => ['', frame === marked ? '^' : ''])],
  ];
  const widthOf = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const lineOf = (row: string[]): string =>
    row.map((cell, column) => (widthOf(column) > 0 ? cell.padEnd(widthOf(column) + 1) : '')).join('');
  return rows.map((row) => `  ${lineOf(row)}`.trimEnd()).join('\n');
}

/** For each frame, the gap that leads up to it and what happens in it. */
function cellsOf(all: Marble[], difference: number, frames: number[]): string[] {
  const marbles = around(all, difference);
  let cursor = marbles[0] === all[0] ? 0 : undefined;
  const cells = frames.flatMap((frame) => {
    const letters = marbles.filter((marble) => marble.frame === frame).map(({ letter }) => letter);
    if (letters.length === 0) return ['', ''];
    const gap = cursor === undefined ? '…' : gapText(frame - cursor);
    const isGroup = letters.length > 1;
    cursor = frame + letters.length + (isGroup ? 2 : 0);
    return [gap, isGroup ? `(${letters.join('')})` : letters.join('')];
  });
  return marbles.at(-1) === all.at(-1) ? cells : [...cells, '…'];
}

function gapText(frames: number): string {
  if (frames < 0) return `<${-frames}ms`;
  return frames <= 5 ? '-'.repeat(frames) : `${frames}ms`;
}
