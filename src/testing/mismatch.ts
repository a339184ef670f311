import type { HarnessEvent } from '../events/HarnessEvent';
import { alignDiagrams, around } from './alignDiagrams';
import { eventText, valueText } from './eventText';
import { differences, fits } from './fits';
import { END, type Marble, type MarbleValues } from './parseMarbles';
import { timeText } from './timeText';

/** An event in its frame or, with none, the end of the run. */
export interface Seen {
  frame: number;
  event?: HarnessEvent;
}

const SPARE_LETTERS = [...'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz'];
const OVERLAP =
  'A group takes a frame for each of its characters, and <Nms marks what came N ms too soon after one to be drawn. Use longer delays, or select fewer events.';

/** Says how a run differs from its diagram, if it does. */
export function mismatch(expected: Marble[], seen: Seen[], values: MarbleValues): string | undefined {
  const agree = (index: number): boolean =>
    expected[index]?.frame === seen[index]?.frame && standsFor(expected[index]?.letter, seen[index], values);
  const index = [...Array(Math.max(expected.length, seen.length)).keys()].find((at) => !agree(at));
  if (index === undefined) return undefined;

  const legend = new Map(Object.entries(values).map(([letter, value]) => [letter, valueText(value)]));
  const spareLetterFor = (event: HarnessEvent): string => {
    const text = eventText(event);
    const letter = SPARE_LETTERS.find((spare) => (legend.get(spare) ?? text) === text) ?? '?';
    legend.set(letter, text);
    return letter;
  };
  const shown = new Set(around(seen, index));
  const actual = seen.map((one, at): Marble => {
    const { frame, event } = one;
    if (!event || !shown.has(one)) return { frame, letter: END };
    const letters = [expected[at]?.letter, ...Object.keys(values)];
    return {
      frame,
      letter: letters.find((letter) => standsFor(letter, one, values)) ?? spareLetterFor(event),
    };
  });

  const diagrams = alignDiagrams(expected, actual, index);
  const used = new Set([...around(expected, index), ...around(actual, index)].map(({ letter }) => letter));
  return [
    `The run does not match the diagram. ${firstDifference(expected[index], seen[index], values)}`,
    diagrams,
    [...legend].flatMap(([letter, text]) => (used.has(letter) ? `  ${letter} = ${text}` : [])).join('\n'),
    /<\d+ms/.test(diagrams) && OVERLAP,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function standsFor(letter: string | undefined, seen: Seen | undefined, values: MarbleValues): boolean {
  if (!seen?.event) return seen !== undefined && letter === END;
  const value = letter === undefined ? undefined : values[letter];
  return value !== undefined && fits(seen.event, value);
}

function firstDifference(expected: Marble | undefined, seen: Seen | undefined, values: MarbleValues): string {
  const got =
    seen && `${seen.event ? eventText(seen.event) : 'the end of the run'} at ${timeText(seen.frame)}`;
  if (!expected) return `Expected nothing more, but got ${got}.`;
  const wanted = `Expected ${expected.letter === END ? 'the end' : expected.letter} at ${timeText(expected.frame)}`;
  if (!seen) return `${wanted}, but the run had ended.`;

  const late = seen.frame - expected.frame;
  if (standsFor(expected.letter, seen, values))
    return `${wanted}, but it came ${timeText(Math.abs(late))} ${late > 0 ? 'later' : 'earlier'}.`;
  const value = values[expected.letter];
  const [field] = seen.event && typeof value === 'object' ? differences(seen.event, value) : [];
  if (!field || field.path === 'topic') return `${wanted}, but got ${got}.`;
  return `${wanted}, but got ${got}, whose ${field.path} is ${valueText(field.actual)}, not ${valueText(field.expected)}.`;
}
