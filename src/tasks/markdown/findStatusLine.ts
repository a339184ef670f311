import { DONE_WORD, OPEN_WORD, SKIPPED_WORD, TICK, WAITING_WORD } from '../statusWords';
import type { TaskFile } from '../TaskFile';
import type { Mark } from '../TaskFormat';
import type { Entry } from './outline';

const { raw } = String;

interface StatusLine {
  entry: Entry;
  marks: Mark[];
  isSkipped: boolean;
  /** What the line says after the status. */
  note: string;
}

const FIELD = /^[*_]{0,2}status[*_]{0,2}:/i;
const STATUS = new RegExp(
  raw`^(?<field>[\s>]{0,3}(?:[-*+]\s)?[*_]{0,2}status[*_]{0,2}:[*_]{0,2}\s{0,4}[*_\x60]{0,2})(?:\[(?<box>[ xX~-])\]\x60?\s?)?` +
    raw`(?<value>(?<emoji>[\p{Extended_Pictographic}✓☐]\uFE0F?\s?)?(?:(?<done>${DONE_WORD})|(?<skipped>${SKIPPED_WORD})|${WAITING_WORD}|${OPEN_WORD}|))`,
  'iu',
);

/**
 * A line such as "**Status**: Pending" in a task's section. One that goes on as a sentence, as "Blocked by legal" does,
 * is no mark, and a tick leaves it alone.
 */
export function findStatusLine(file: TaskFile, section: readonly Entry[]): StatusLine | undefined {
  const entry = section.find((one, at) => isOwnField(one, section[at - 1]));
  const text = entry ? file.textOf(entry.start) : '';
  const match = STATUS.exec(text);
  if (!entry || !match) return undefined;
  const rest = text.slice(match[0].length);
  // A template lists the choices: "Status: Done | Open".
  if (/^\s?[|/]\s?(?![*_]{1,2}\p{L})/u.test(rest)) return undefined;

  const { field = '', box, value = '', emoji = '', done, skipped } = match.groups!;
  const start = file.startOf(entry.start);
  const isDone = value === emoji ? new RegExp(TICK, 'u').test(emoji) : done !== undefined;
  const goesOn = (isDone || skipped ? /^\p{L}/u : /^\s?\p{L}/u).test(rest);
  const isWhole = value !== '' && (!goesOn || (isDone && value === emoji));
  const marks: Mark[] = [];
  if (box)
    marks.push({
      name: 'status box',
      start: start + field.length + 1,
      text: box,
      isDone: /x/i.test(box),
      done: 'x',
      open: ' ',
    });
  if (isWhole) {
    const [tick, open] =
      value === emoji
        ? ['✅', '⬜'].map((sign) => emoji.replace(/\S+/, sign))
        : [`${emoji && '✅ '}Done`, 'Pending'];
    marks.push({
      name: 'status',
      start: start + match[0].length - value.length,
      text: value,
      isDone,
      done: tick!,
      open: open!,
    });
  }
  const note = (isWhole ? rest : value + rest).replace(/^[\s*_`.,:;–—-]+/, '');
  return marks.length > 0 ? { entry, marks, isSkipped: isWhole && skipped !== undefined, note } : undefined;
}

/** Not "- status: open" under "A new ticket has:", which is about the product. */
function isOwnField({ kind, text }: Entry, above?: Entry): boolean {
  if ((kind !== 'text' && kind !== 'bullet') || !FIELD.test(text)) return false;
  if (!above || /^[*_]/.test(text)) return true;
  const isAmongFields = /^[*_]{0,2}\p{Lu}[^:]{0,30}:[*_]{0,2} \S/u.test(above.text);
  return text.startsWith('S') && (isAmongFields || (kind === 'text' && !above.text.endsWith(':')));
}
