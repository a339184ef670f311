import { DONE_WORD, TICK } from '../statusWords';
import type { TaskFile } from '../TaskFile';
import type { Mark } from '../TaskFormat';

const { raw } = String;

const BLANK = raw`[⬜☐🔲⏳🔄🚧]\uFE0F?`;
const BOX = /(?<![\w\]`])\[([ xX~-]?)\](?![(\w])/;
const WHEN = raw`(?:(?:[:,]|\s(?:[\d–—-]|(?:in|on|by)\s))[^)\]]{0,60})?`;
const LEADING = new RegExp(
  raw`(?<=^[\s#*_~]{0,12}|^[^:]{1,30}:\s)(?:(${TICK}|\[${DONE_WORD}\])|${BLANK})\s?`,
  'iu',
);
const ENDINGS = [
  new RegExp(raw`\s[(\[]${TICK}[^)\]]{0,60}[)\]]$`, 'u'),
  new RegExp(
    raw`(?:\s[-–—|])?\s?[*_]{0,2}${TICK}(?:[*_]{0,2}|\s?[*_]{0,2}(?:${DONE_WORD}\b|[\d(–—-]).{0,100})$`,
    'iu',
  ),
  // In small letters, "(completed)" or "(fixed)" may well describe the feature.
  new RegExp(
    raw`(?:\s[-–—|])?\s[*_]{0,2}[(\[](?:done|Done|DONE|Completed?|COMPLETED?|IMPLEMENTED|FIXED)${WHEN}[)\]][*_]{0,2}$`,
  ),
  /\s[-–—|]\s[*_]{0,2}(?:done|completed?)[*_]{0,2}(?:\s\([^)]{0,80}\))?$/i,
  /(?<!\b(?:to|as|is|of|or|and|status|state|on|when)|[,/>→])\s[*_]{0,2}(?:DONE|COMPLETED?)[*_]{0,2}$/,
];
const OPEN_ENDING = new RegExp(raw`\s${BLANK}$`, 'u');
// Longer lines are prose, and the patterns above would be slow on them.
const MAX_TITLE = 2000;

/** What a task's heading holds. `marks` ends with the place for a mark after the title, which may be empty. */
export interface Title {
  /** Without the marks. */
  text: string;
  marks: Mark[];
}

export function readTitle(file: TaskFile, line: number): Title {
  const whole = file.textOf(line).slice(0, MAX_TITLE);
  const written = whole.replace(/\s#+$|<!--(?:(?!-->).){0,500}-->$/, '').trimEnd();
  const offset = file.startOf(line);
  const marks: Mark[] = [];
  let rest = written;
  const take = (name: string, at: number, text: string, isDone: boolean, done: string, open = ''): void => {
    marks.push({ name, start: offset + at, text, isDone, done, open });
    rest = rest.slice(0, at) + ' '.repeat(text.length) + rest.slice(at + text.length);
  };

  const box = findBox(written);
  if (box) {
    take('box', box.index + 1, box[1]!, /x/i.test(box[1]!), 'x', ' ');
    rest = rest.slice(0, box.index) + ' '.repeat(box[0].length) + rest.slice(box.index + box[0].length);
  }
  const leading = LEADING.exec(written);
  if (leading)
    take('start', leading.index, leading[0], leading[1] !== undefined, leading[0].replace(/\S+/, '✅'));
  if (/^[\s#*_-]*~~[^~]+~~/.test(rest)) {
    take('struck', rest.indexOf('~~'), '~~', true, '~~');
    take('struck to', rest.indexOf('~~'), '~~', true, '~~');
  }
  const ending = ENDINGS.map((pattern) => pattern.exec(written)).find(
    (found) => found && found.index >= endOf(marks) - offset,
  );
  const end = ending ?? OPEN_ENDING.exec(written);
  take('end', end?.index ?? written.length, end?.[0] ?? '', Boolean(ending), end ? ' ✅' : '');

  const text = rest.replace(/<!--.*?-->/g, '').replace(/^[\s\uFEFF#]*(?:[-*]\s)?/, '');
  return { text: text.replace(/\s+/g, ' ').trim(), marks };
}

/** A box before the title, after its id, or at its end. Elsewhere the title only speaks of one. */
function findBox(title: string): RegExpExecArray | undefined {
  const box = BOX.exec(title);
  if (!box) return undefined;
  const isPlaced = /^[\s\uFEFF#*-]*(?:(?:task\s)?\S{0,12}\d\S{0,4}\s|task:\s)?$/i.test(
    title.slice(0, box.index),
  );
  return isPlaced || (box.index + box[0].length === title.length && box[1] !== '') ? box : undefined;
}

function endOf(marks: readonly Mark[]): number {
  return Math.max(0, ...marks.map(({ start, text }) => start + text.length));
}
