import { isDeepStrictEqual, types } from 'node:util';
import type { ObservableNotification } from 'rxjs';
import { matcher } from '../events/Selector';
import { formatEmitted, formatTime, formatValue, isEvent } from './format';
import { type Drawn, END, FAILURE, type Marble } from './parseMarbles';

/** A value, the end or an error, and its frame. */
export type Seen = ObservableNotification<unknown> & { frame: number };

type Values = Readonly<Record<string, unknown>>;

const SPARE_LETTERS = [...'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz'];
const OVERLAP_HINT =
  'A group takes a frame for each of its characters, and <Nms marks what came N ms too soon after one to be drawn. Use longer delays, or select fewer events.';

/** Says how a run or a pipeline differs from its diagram, if it does. With no `error`, `#` stands for any. */
export function describeMismatch(
  drawn: Drawn,
  expected: Marble[],
  seen: Seen[],
  letters: Values,
  error?: unknown,
): string | undefined {
  const values = error === undefined ? letters : { ...letters, [FAILURE]: error };
  const agree = (index: number): boolean =>
    expected[index]?.frame === seen[index]?.frame && standsFor(expected[index]?.letter, seen[index], values);
  const index = [...Array(Math.max(expected.length, seen.length)).keys()].find((at) => !agree(at));
  if (index === undefined) return undefined;

  const legend = new Map(Object.entries(values).map(([letter, value]) => [letter, formatEmitted(value)]));
  const spareLetterFor = (value: unknown): string => {
    const text = formatEmitted(value);
    const letter = SPARE_LETTERS.find((spare) => (legend.get(spare) ?? text) === text) ?? '?';
    legend.set(letter, text);
    return letter;
  };
  const shown = new Set(nearby(seen, index));
  const actual = seen.map((one, at): Marble => {
    const { frame } = one;
    if (one.kind !== 'N' || !shown.has(one)) return { frame, letter: one.kind === 'E' ? FAILURE : END };
    const known = [expected[at]?.letter, ...Object.keys(letters)].find((letter) =>
      standsFor(letter, one, values),
    );
    return { frame, letter: known ?? spareLetterFor(one.value) };
  });

  const diagrams = alignDiagrams(expected, actual, index);
  const used = new Set([...nearby(expected, index), ...nearby(actual, index)].map(({ letter }) => letter));
  const last = seen.at(-1);
  const paragraphs = [
    `The ${drawn} does not match the diagram. ${describeDifference(drawn, values, expected[index], seen[index])}`,
    diagrams,
    [...legend].flatMap(([letter, text]) => (used.has(letter) ? `  ${letter} = ${text}` : [])).join('\n'),
    /<\d+ms/.test(diagrams) && OVERLAP_HINT,
    last?.kind === 'E' && last !== seen[index] && `The pipeline failed with ${formatEmitted(last.error)}.`,
  ];
  return paragraphs.filter(Boolean).join('\n\n');
}

function standsFor(letter: string | undefined, seen: Seen | undefined, values: Values): boolean {
  if (letter === undefined || seen?.kind !== kindOf(letter)) return false;
  return differencesFrom(letter, seen, values).length === 0;
}

function kindOf(letter: string): Seen['kind'] {
  return letter === END ? 'C' : letter === FAILURE ? 'E' : 'N';
}

function differencesFrom(letter: string, seen: Seen, values: Values): Difference[] {
  if (seen.kind === 'C' || seen.kind !== kindOf(letter) || !(letter in values)) return [];
  const actual: unknown = seen.kind === 'N' ? seen.value : seen.error;
  const expected = values[letter];
  // As the first value of a `scan`, say, `{}` means an empty object, and not any object.
  if (!isEvent(actual) && formatValue(expected) === '{}' && formatValue(actual) !== '{}')
    return [{ path: '', actual, expected }];
  return findDifferences(actual, expected);
}

function describeDifference(drawn: Drawn, values: Values, expected?: Marble, seen?: Seen): string {
  const got = seen && `${describeSeen(drawn, seen)} at ${formatTime(seen.frame)}`;
  if (!expected) return `Expected nothing more, but got ${got}.`;
  const { letter, frame } = expected;
  const wanted = `Expected ${{ N: letter, C: 'the end', E: 'an error' }[kindOf(letter)]} at ${formatTime(frame)}`;
  if (!seen) return `${wanted}, but ${drawn === 'run' ? 'the run had ended' : 'nothing more came'}.`;

  const late = seen.frame - frame;
  if (standsFor(letter, seen, values))
    return `${wanted}, but it came ${formatTime(Math.abs(late))} ${late > 0 ? 'later' : 'earlier'}.`;
  const [field] = differencesFrom(letter, seen, values);
  if (!field?.path || field.path === 'topic') return `${wanted}, but got ${got}.`;
  return `${wanted}, but got ${got}, whose ${field.path} is ${formatEmitted(field.actual)}, not ${formatEmitted(field.expected)}.`;
}

function describeSeen(drawn: Drawn, seen: Seen): string {
  if (seen.kind === 'C') return `the end of the ${drawn}`;
  return seen.kind === 'N' ? formatEmitted(seen.value) : `the error ${formatEmitted(seen.error)}`;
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
  if (typeof expected === 'string' && isEvent(actual)) return verdict(matcher(expected)(actual));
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
