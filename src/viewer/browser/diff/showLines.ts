import diffSequences from '@jest/diff-sequences';
import type { DiffRow, Line } from './applyHunks';

/** A line as the page shows it. A `gap` stands for lines that are left out. */
export interface ShownLine {
  kind: Line['kind'] | 'gap';
  text: string;
  /** The line's number in the new file or, if it was removed, in the old file. */
  number?: number;
  /** Set if only the line's end changed, as in `LF → CRLF`. */
  ending?: string;
}

type Row = DiffRow & { ending?: string };

const CONTEXT_LINES = 3;
/** Where more line ends than this have changed, they would bury the other changes. */
const MAX_SHOWN_ENDINGS = 10;

/** The changed lines of a diff with those around them, and how many lines had each change of line end. */
export function showLines(diff: readonly DiffRow[]): { lines: ShownLine[]; endings: Map<string, number> } {
  const all = numberLines(matchLines(diff));
  const endings = new Map<string, number>();
  for (const { ending } of all) if (ending) endings.set(ending, (endings.get(ending) ?? 0) + 1);

  const isChange = ({ kind, ending }: ShownLine): boolean =>
    ending ? (endings.get(ending) ?? 0) <= MAX_SHOWN_ENDINGS : kind === 'added' || kind === 'removed';
  const lines: ShownLine[] = [];
  let isAfterGap = false;
  all.forEach((line, index) => {
    const near = all.slice(Math.max(0, index - CONTEXT_LINES), index + CONTEXT_LINES + 1);
    const isShown = line.kind !== 'gap' && near.some(isChange);
    if (isShown && isAfterGap && lines.length > 0) lines.push({ kind: 'gap', text: '⋯' });
    if (isShown) lines.push(line);
    isAfterGap = !isShown;
  });
  return { lines, endings };
}

export const withoutEnd = (text: string): string => text.replace(/\r?\n$/, '');

/** Finds the lines that were removed and added again, as by a later attempt, in a renamed file or with another end. */
function matchLines(diff: readonly DiffRow[]): Row[] {
  const blocks: Row[][] = [];
  let [removed, added]: [Line[], Line[]] = [[], []];
  for (const row of [...diff, { kind: 'gap', length: 0 } as const]) {
    if (row.kind === 'gap') {
      blocks.push(matchBlock(removed, added), [row]);
      [removed, added] = [[], []];
      continue;
    }
    if (row.kind !== 'added') removed.push({ kind: 'removed', text: row.text });
    if (row.kind !== 'removed') added.push({ kind: 'added', text: row.text });
  }
  return blocks.flat();
}

function matchBlock(removed: Line[], added: Line[]): Row[] {
  // Leaving out the lines that only one side has keeps a rewritten file from taking quadratic time.
  const [before, after] = [listShared(removed, added), listShared(added, removed)];
  const parts: Row[][] = [];
  let [oldAt, newAt] = [0, 0];
  const keep = (oldIndex: number, newIndex: number): void => {
    const { text } = added[newIndex]!;
    const [from, to] = [nameEnd(removed[oldIndex]!.text), nameEnd(text)];
    const same: Row = { kind: 'same', text, ...(from !== to && { ending: `${from} → ${to}` }) };
    parts.push(removed.slice(oldAt, oldIndex), added.slice(newAt, newIndex), [same]);
    [oldAt, newAt] = [oldIndex + 1, newIndex + 1];
  };
  diffSequences(
    before.length,
    after.length,
    (a, b) => before[a]!.text === after[b]!.text,
    (count, a, b) => {
      for (let step = 0; step < count; step++) keep(before[a + step]!.index, after[b + step]!.index);
    },
  );
  return [...parts, removed.slice(oldAt), added.slice(newAt)].flat();
}

function listShared(lines: Line[], others: Line[]): { text: string; index: number }[] {
  const known = new Set(others.map(({ text }) => withoutEnd(text)));
  return lines
    .map(({ text }, index) => ({ text: withoutEnd(text), index }))
    .filter(({ text }) => known.has(text));
}

function nameEnd(text: string): string {
  return text.endsWith('\r\n') ? 'CRLF' : text.endsWith('\n') ? 'LF' : 'no line end';
}

function numberLines(rows: Row[]): ShownLine[] {
  let [before, after] = [0, 0];
  return rows.map((row) => {
    const length = row.kind === 'gap' ? row.length : 1;
    if (row.kind !== 'added') before += length;
    if (row.kind !== 'removed') after += length;
    if (row.kind === 'gap') return { kind: 'gap', text: '' };
    return { ...row, text: withoutEnd(row.text), number: row.kind === 'removed' ? before : after };
  });
}
