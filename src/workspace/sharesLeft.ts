import type { Git } from './git';
import { type FileChange, idOf, sizesOf } from './trees';

/** Larger files are compared only by their ids. */
const MAX_READ = 8 * 2 ** 20;
const READ_AT_ONCE = 20;

/** How often each line occurs in a file. */
type Lines = Map<string, number>;
/** The lines that a change added, or else those that it removed, each with its count before and after. */
type Delta = [line: string, before: number, after: number][];

const deltas = new WeakMap<FileChange, Delta>();

/** A change, and a later entry of its file. */
export interface Question {
  change: FileChange;
  entry?: string;
  /** Goes by the lines alone, so that a change of only boxes or white space counts as left. */
  byLines?: boolean;
}

/**
 * How much of each change is left in the later file, from 0 to 1. It counts the lines that the change added,
 * wherever they stand now. For a change that added none, it counts the removed lines that have not come back.
 */
export async function sharesLeft(git: Git, questions: readonly Question[]): Promise<number[]> {
  const shares = questions.map(shareByIds);
  const open = [...questions.entries()].filter(([at]) => shares[at] === undefined);
  const files = new Map<string, Lines>();
  while (open.length > 0) {
    const batch = open.splice(0, READ_AT_ONCE);
    const needed = batch.flatMap(([, { change, entry }]) =>
      deltas.has(change) ? entry : [change.before, change.after, entry],
    );
    for (const entry of files.keys()) if (!needed.includes(entry)) files.delete(entry);
    await read(
      git,
      needed.flatMap((entry) => (entry && !files.has(entry) ? entry : [])),
      files,
    );

    const linesOf = (entry?: string): Lines | undefined => (entry ? files.get(entry) : new Map());
    for (const [at, { change, entry }] of batch) {
      if (!deltas.has(change)) deltas.set(change, deltaOf(linesOf(change.before), linesOf(change.after)));
      shares[at] = shareOf(deltas.get(change) ?? [], linesOf(entry));
    }
  }
  return shares as number[];
}

function shareByIds({ change: { before, after }, entry, byLines }: Question): number | undefined {
  if (entry === after) return 1;
  if (!entry || (entry === before && !byLines)) return 0;
  return undefined;
}

function deltaOf(before?: Lines, after?: Lines): Delta {
  if (!before || !after) return [];
  const all = [...new Set([...before.keys(), ...after.keys()])].map((line): Delta[number] => [
    line,
    before.get(line) ?? 0,
    after.get(line) ?? 0,
  ]);
  const added = all.filter(([, was, is]) => is > was);
  return added.length > 0 ? added : all.filter(([, was, is]) => is < was);
}

function shareOf(delta: Delta, now?: Lines): number {
  if (delta.length === 0 || !now) return 1;
  let [left, total] = [0, 0];
  for (const [line, before, after] of delta) {
    const changed = Math.abs(after - before);
    left += Math.min(changed, Math.max(0, ((now.get(line) ?? 0) - before) * Math.sign(after - before)));
    total += changed;
  }
  return left / total;
}

async function read(git: Git, entries: string[], into: Map<string, Lines>): Promise<void> {
  const readable = [...(await sizesOf(git, [...new Set(entries)]))].filter(([, size]) => size <= MAX_READ);
  if (readable.length === 0) return;
  const input = readable.map(([entry]) => `${idOf(entry)}\n`).join('');
  const output = await git(['cat-file', '--batch'], { input });
  let at = 0;
  for (const [entry, size] of readable) {
    const start = output.indexOf('\n', at) + 1;
    into.set(entry, countLines(output.toString('latin1', start, start + size)));
    at = start + size + 1;
  }
}

// White space and the marks in boxes are left out, as are lines such as `}`, which any change may have.
function countLines(text: string): Lines {
  const lines: Lines = new Map();
  for (const line of text.replace(/\[.\]|[ \t\r]+/g, '').split('\n'))
    if (/[\w\x80-\xff]/.test(line)) lines.set(line, (lines.get(line) ?? 0) + 1);
  return lines;
}
