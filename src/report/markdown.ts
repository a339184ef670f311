// Puts text from users and agents into Markdown, so that it stays text. GitHub acts on nothing inside code.
import { excerpt, printable } from '../sinks/printable';

/** Words and the punctuation that means nothing to Markdown. */
const PLAIN = /^\p{L}[\p{L}\p{M}\p{N} ,.'"()/:;?!%+=-]*$/u;
/** What GitHub makes a link or an emoji of, even so. */
const ACTIVE = /:\S|www\.|\bgh-\d/i;

/** One line of text: as it is if that is harmless, or else as code. */
export function inline(text: string, length = 200): string {
  const line = excerpt(text, length);
  return line === '' || (PLAIN.test(line) && !ACTIVE.test(line)) ? line : code(line, length);
}

/** One line of text, as code. */
export function code(text: string, length = 200): string {
  const line = excerpt(text, length) || ' ';
  const ticks = backticksAround(line, 1);
  return ticks.length === 1 ? `\`${line}\`` : `${ticks} ${line} ${ticks}`;
}

/** A fenced block. A long text loses its middle, and keeps most of its end, where a failed command gives the cause. */
export function fenced(text: string, length = 3000): string {
  const characters = [...printable(text).trim()];
  const head = Math.floor(length / 5);
  const kept =
    characters.length > length
      ? [...characters.slice(0, head), '\n[…]\n', ...characters.slice(head - length)]
      : characters;
  const body = kept.join('');
  const fence = backticksAround(body, 3);
  return `${fence}text\n${body}\n${fence}`;
}

function backticksAround(text: string, least: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 0);
  return '`'.repeat(Math.max(least, longest + 1));
}

export interface Section {
  title: string;
  /** Each is Markdown that can be left out whole: an item of a list, or a block that ends with a line break. */
  items: string[];
}

/** Room for a section's title, and for its note of what is left out. */
const OVERHEAD = 100;

/** The sections that have items, within `limit` characters. Short sections stay whole, and long ones share the rest. */
export function fitSections(sections: Section[], limit: number): string[] {
  const filled = sections.filter(({ items }) => items.length > 0);
  const size = ({ items }: Section): number => items.reduce((sum, { length }) => sum + length + 1, 0);
  const texts = new Map<Section, string>();
  let left = limit;
  for (const section of filled.toSorted((a, b) => size(a) - size(b))) {
    const text = fitSection(section, left / (filled.length - texts.size) - OVERHEAD);
    texts.set(section, text);
    left -= text.length + 2;
  }
  return filled.map((section) => texts.get(section) ?? '');
}

function fitSection({ title, items }: Section, limit: number): string {
  let size = 0;
  const kept = items.filter(({ length }) => (size += length + 1) <= limit);
  const rest = kept.length < items.length ? `\n\n… and ${items.length - kept.length} more.` : '';
  return `## ${title}\n\n${kept.join('\n').trimEnd()}${rest}`;
}
