import { countColumns } from './countColumns';
import { parseLeadingId, type LeadingId } from './leadingId';
import type { Line } from './scanLines';

/** A line that is not blank, with the lines that wrap it when it is a checkbox. */
export interface Entry {
  kind: 'box' | 'bullet' | Line['kind'];
  /** Its first line, from 0, and the line after its last. */
  start: number;
  end: number;
  /** In columns. */
  indent: number;
  /** On one line, without the bullet and the box. */
  text: string;
  id?: LeadingId;
  box?: { mark: string; optional: boolean };
}

const BULLET = /^(?:(?:[-*+•]|\d{1,9}[.)])(?:\s+|(?=\[)|$)){1,9}/;
// Not a link, as "[x](url)" is. A star makes it optional, unless it opens emphasis.
const BOX = /^\[( ?[^\][]?\uFE0F? ?)\](?!\()(\\?\*(?=\s|$|\d|T\d))?/u;
// A rule, a table row, HTML, or a field such as "**Files**:" or "_Requirements:".
const OWN_LINE = /^(?:[-*_= ]{3,}$|\||#{1,6} |<\/?(?:details|summary|div)\b|[*_]{1,2}[^*_:]{1,40}[*_]{0,2}:)/;

/**
 * Finds the list items and their indentation. CommonMark folds an item that is indented too far into the
 * text above it, where its author meant a child, so each item is recognised by its own line.
 */
export function outline(lines: readonly Line[]): Entry[] {
  const entries: Entry[] = [];
  lines.forEach((line, start) => {
    const margin = marginOf(line);
    const text = line.text
      .slice(margin.length)
      .replace(/\s{2,}|[^\S ]/g, ' ')
      .trimEnd();
    if (text === '' && line.kind !== 'heading') return;
    // A heredoc at the margin still belongs to the item that holds its fence.
    const indent = countColumns(line.doubt === 'mended' ? marginOf(lines[line.openedAt!]!) : margin);
    const entry: Entry = { kind: line.kind, start, end: start + 1, indent, text };
    if (line.kind === 'text' || line.kind === 'sample') parseListItem(entry);

    const above = entries.at(-1);
    const adjoins = above?.kind === 'box' && above.end === start;
    if (adjoins && entry.kind === 'text' && !OWN_LINE.test(text)) {
      above.text += ` ${text}`;
      above.end++;
    } else {
      entries.push(entry);
    }
  });
  for (const entry of entries) {
    entry.text = entry.text.trimStart();
    if (entry.kind !== 'code') entry.id = parseLeadingId(entry.text);
  }
  return entries;
}

function parseListItem(entry: Entry): void {
  if (/^[-* ]{3,}$/.test(entry.text)) return;
  const bullet = BULLET.exec(entry.text)?.[0] ?? '';
  const item = entry.text.slice(bullet.length);
  const [box = '', mark = '', star] = BOX.exec(item) ?? [];
  const text = item.slice(box.length).trimStart();
  // "[P]" and "[1]" are labels. Another letter, or a box with no bullet, counts only before an id.
  const plain = bullet !== '' && !/[^\P{L}xX]/u.test(mark);
  if (box && !/[P\d]/.test(mark) && (plain || parseLeadingId(text)?.isCertain)) {
    entry.box = { mark: mark.trim(), optional: star !== undefined };
  }
  if (entry.kind === 'sample' || !(entry.box || bullet)) return;
  entry.kind = entry.box ? 'box' : 'bullet';
  entry.text = entry.box ? text : item;
}

function marginOf({ text }: Line): string {
  return /^[\s>]*/.exec(text)![0];
}
