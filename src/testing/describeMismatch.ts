import { isDeepStrictEqual, types } from 'node:util';
import type { HarnessEvent } from '../events/HarnessEvent';
import { matcher } from '../events/Selector';
import { formatEvent, formatTime, formatValue } from './format';
import { END, type Marble, type MarbleValues } from './parseMarbles';

/** An event and its frame. Without an event, it marks the end of the run. */
export interface TimedEvent {
  frame: number;
  event?: HarnessEvent;
}

const SPARE_LETTERS = [...'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz'];
const OVERLAP_HINT =
  'A group takes a frame for each of its characters, and <Nms marks what came N ms too soon after one to be drawn. Use longer delays, or select fewer events.';

/** Says how a run differs from its diagram, if it does. */
export function describeMismatch(
  expected: Marble[],
  seen: TimedEvent[],
  values: MarbleValues,
): string | undefined {
  const agree = (index: number): boolean =>
    expected[index]?.frame === seen[index]?.frame && standsFor(expected[index]?.letter, seen[index], values);
  const index = [...Array(Math.max(expected.length, seen.length)).keys()].find((at) => !agree(at));
  if (index === undefined) return undefined;

  const legend = new Map(Object.entries(values).map(([letter, value]) => [letter, formatValue(value)]));
  const spareLetterFor = (event: HarnessEvent): string => {
    const text = formatEvent(event);
    const letter = SPARE_LETTERS.find((spare) => (legend.get(spare) ?? text) === text) ?? '?';
    legend.set(letter, text);
    return letter;
  };
  const shown = new Set(nearby(seen, index));
  const actual = seen.map((one, at): Marble => {
    const { frame, event } = one;
    if (!event || !shown.has(one)) return { frame, letter: END };
    const letters = [expected[at]?.letter, ...Object.keys(values)];
    const known = letters.find((letter) => standsFor(letter, one, values));
    return { frame, letter: known ?? spareLetterFor(event) };
  });

  const diagrams = alignDiagrams(expected, actual, index);
  const used = new Set([...nearby(expected, index), ...nearby(actual, index)].map(({ letter }) => letter));
  const paragraphs = [
    `The run does not match the diagram. ${describeDifference(values, expected[index], seen[index])}`,
    diagrams,
    [...legend].flatMap(([letter, text]) => (used.has(letter) ? `  ${letter} = ${text}` : [])).join('\n'),
    /<\d+ms/.test(diagrams) && OVERLAP_HINT,
  ];
  return paragraphs.filter(Boolean).join('\n\n');
}

function standsFor(letter: string | undefined, seen: TimedEvent | undefined, values: MarbleValues): boolean {
  if (!seen?.event) return seen !== undefined && letter === END;
  const value = letter === undefined ? undefined : values[letter];
  if (typeof value === 'string') return matcher(value)(seen.event);
  return value !== undefined && findDifferences(seen.event, value).length === 0;
}

function describeDifference(values: MarbleValues, expected?: Marble, seen?: TimedEvent): string {
  const got =
    seen && `${seen.event ? formatEvent(seen.event) : 'the end of the run'} at ${formatTime(seen.frame)}`;
  if (!expected) return `Expected nothing more, but got ${got}.`;
  const wanted = `Expected ${expected.letter === END ? 'the end' : expected.letter} at ${formatTime(expected.frame)}`;
  if (!seen) return `${wanted}, but the run had ended.`;

  const late = seen.frame - expected.frame;
  if (standsFor(expected.letter, seen, values))
    return `${wanted}, but it came ${formatTime(Math.abs(late))} ${late > 0 ? 'later' : 'earlier'}.`;
  const value = values[expected.letter];
  const [field] = seen.event && typeof value === 'object' ? findDifferences(seen.event, value) : [];
  if (!field || field.path === 'topic') return `${wanted}, but got ${got}.`;
  return `${wanted}, but got ${got}, whose ${field.path} is ${formatValue(field.actual)}, not ${formatValue(field.expected)}.`;
}

interface Difference {
  /** Such as `data.passed`. */
  path: string;
  actual: unknown;
  expected: unknown;
}

/** Lists where `actual` differs from `expected`. Fields that `expected` leaves out are ignored. */
function findDifferences(actual: unknown, expected: unknown, path: string[] = []): Difference[] {
  const verdict = (same: boolean): Difference[] => (same ? [] : [{ path: path.join('.'), actual, expected }]);
  if (!isObject(expected)) return verdict(Object.is(actual, expected));
  // expect.any() and similar matchers of jest, vitest and jasmine.
  if (typeof expected.asymmetricMatch === 'function') return verdict(!!expected.asymmetricMatch(actual));
  if (types.isRegExp(expected)) return verdict(typeof actual === 'string' && actual.search(expected) >= 0);
  if (!isObject(actual)) return verdict(false);
  if (types.isDate(expected)) return verdict(types.isDate(actual) && +actual === +expected);
  if (types.isMap(expected) || types.isSet(expected)) return verdict(isDeepStrictEqual(actual, expected));
  if (Array.isArray(expected) && !(Array.isArray(actual) && actual.length === expected.length))
    return verdict(false);

  if (actual === expected) return [];
  const keys = [...(types.isNativeError(expected) ? ['name', 'message'] : []), ...Object.keys(expected)];
  return keys.flatMap((key) => findDifferences(actual[key], expected[key], [...path, key]));
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}

/** How many marbles are shown on each side of the first difference. */
const CONTEXT = 12;

/** The marbles near an index, which is all that is shown of a long diagram. */
function nearby<T>(marbles: T[], index: number): T[] {
  return marbles.slice(Math.max(0, index - CONTEXT), index + CONTEXT + 1);
}

/**
 * Two diagrams under a time line, with a column for each frame in which either has something, and a mark
 * under the first difference. Spaces take no time, so each line is still a diagram.
 */
function alignDiagrams(expected: Marble[], actual: Marble[], difference: number): string {
  const shown = [expected, actual].flatMap((marbles) => nearby(marbles, difference));
  const frames = [...new Set(shown.map(({ frame }) => frame))].sort((a, b) => a - b);
  const marked = Math.min(expected[difference]?.frame ?? Infinity, actual[difference]?.frame ?? Infinity);
  const rows = [
    ['time', ...frames.flatMap((frame) => ['', formatTime(frame)])],
    ['expected', ...toCells(expected, difference, frames)],
    ['actual', ...toCells(actual, difference, frames)],
    ['', ...frames.flatMap((frame) => ['', frame === marked ? '^' : ''])],
  ];
  const columnWidth = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const formatRow = (row: string[]): string =>
    row.map((cell, column) => (columnWidth(column) > 0 ? cell.padEnd(columnWidth(column) + 1) : '')).join('');
  return rows.map((row) => `  ${formatRow(row)}`.trimEnd()).join('\n');
}

/** For each frame, the gap that leads up to it and what happens in it. */
function toCells(all: Marble[], difference: number, frames: number[]): string[] {
  const marbles = nearby(all, difference);
  let cursor = marbles[0] === all[0] ? 0 : undefined;
  const cells = frames.flatMap((frame) => {
    const letters = marbles.filter((marble) => marble.frame === frame).map(({ letter }) => letter);
    if (letters.length === 0) return ['', ''];
    const gap = cursor === undefined ? '…' : formatGap(frame - cursor);
    const isGroup = letters.length > 1;
    cursor = frame + letters.length + (isGroup ? 2 : 0);
    return [gap, isGroup ? `(${letters.join('')})` : letters.join('')];
  });
  return marbles.at(-1) === all.at(-1) ? cells : [...cells, '…'];
}

function formatGap(frames: number): string {
  if (frames < 0) return `<${-frames}ms`;
  return frames <= 5 ? '-'.repeat(frames) : `${frames}ms`;
}
