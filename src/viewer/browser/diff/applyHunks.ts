/** A line of a diff. `text` includes the line's end. */
export type Line = { kind: 'added' | 'removed' | 'same'; text: string };

/** A diff of one file. A patch holds only the lines near its changes, so a gap stands for unchanged lines of unknown text. */
export type DiffRow = Line | { kind: 'gap'; length: number };

interface Hunk {
  /** The number of its first line in the old file. */
  start: number;
  lines: Line[];
}

const KINDS: Record<string, Line['kind']> = { '+': 'added', '-': 'removed', ' ': 'same' };

/** Extends a file's diff by the next patch of that file. Gives `undefined` if the patch does not fit the known lines. */
export function applyHunks(diff: readonly DiffRow[], filePatch: string): DiffRow[] | undefined {
  const result: DiffRow[] = [];
  const ahead = diff.toReversed();
  let number = 1;

  /** Takes the next line of the file as it is now, or up to `most` lines of a gap. */
  const take = (most: number): DiffRow => {
    while (ahead.at(-1)?.kind === 'removed') result.push(ahead.pop() as DiffRow);
    const row = ahead.pop() ?? { kind: 'gap', length: most };
    const length = row.kind === 'gap' ? Math.min(row.length, most) : 1;
    number += length;
    if (row.kind !== 'gap') return row;
    if (row.length > length) ahead.push({ kind: 'gap', length: row.length - length });
    return { kind: 'gap', length };
  };

  for (const { start, lines } of parseHunks(filePatch)) {
    while (number < start) result.push(take(start - number));
    for (const line of lines) {
      const old = line.kind === 'added' ? undefined : take(1);
      if (old && old.kind !== 'gap' && old.text !== line.text) return undefined;
      if (old?.kind !== 'added') result.push(line);
      else if (line.kind === 'same') result.push(old);
    }
  }
  return result.concat(ahead.reverse());
}

function parseHunks(filePatch: string): Hunk[] {
  const hunks: Hunk[] = [];
  for (const text of filePatch.split('\n')) {
    const [, start, length] = /^@@ -(\d{1,15})(?:,(\d+))? /.exec(text) ?? [];
    const [lines, kind] = [hunks.at(-1)?.lines, KINDS[text.charAt(0)]];
    const last = lines?.at(-1);
    // A hunk with no old lines names the line before it.
    if (start) hunks.push({ start: Number(start) + Number(length === '0'), lines: [] });
    else if (kind) lines?.push({ kind, text: `${text.slice(1)}\n` });
    else if (last && text.startsWith('\\')) last.text = last.text.slice(0, -1);
  }
  return hunks;
}
