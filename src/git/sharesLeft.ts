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

/** A change to look for. */
interface Question {
  change: FileChange;
  /** Goes by the lines alone, so that a change of only boxes or white space counts as left. */
  byLines?: boolean;
}

/** Whether a change counts as still there, with this share of it left. */
export function isLeft(share: number): boolean {
  return share >= 0.5;
}

/**
 * Adds to each question the `share` of its change that is left in the file `later`, from 0 to 1. It counts the lines
 * that the change added, wherever they stand now. For a change that added none, it counts the removed lines that have
 * not come back.
 */
export async function sharesLeft<Q extends Question>(
  git: Git,
  questions: readonly Q[],
  later: (question: Q) => string | undefined,
): Promise<(Q & { share: number })[]> {
  const answers = questions.map((question) => ({
    ...question,
    share: shareByIds(question, later(question)),
  }));
  const open = answers.filter(({ share }) => Number.isNaN(share));
  const files = new Map<string, Lines>();
  const linesOf = (entry?: string): Lines | undefined => (entry ? files.get(entry) : new Map());
  while (open.length > 0) {
    const batch = open.splice(0, READ_AT_ONCE);
    const needed = batch.flatMap((one) => [
      later(one),
      ...(deltas.has(one.change) ? [] : [one.change.before, one.change.after]),
    ]);
    for (const entry of files.keys()) if (!needed.includes(entry)) files.delete(entry);
    await read(
      git,
      needed.flatMap((entry) => (entry && !files.has(entry) ? entry : [])),
      files,
    );

    for (const answer of batch) {
      const { change } = answer;
      if (!deltas.has(change)) deltas.set(change, deltaOf(linesOf(change.before), linesOf(change.after)));
      answer.share = shareOf(deltas.get(change) ?? [], linesOf(later(answer)));
    }
  }
  return answers;
}

/** `NaN` where only the lines can tell. */
function shareByIds({ change: { before, after }, byLines }: Question, entry?: string): number {
  if (entry === after) return 1;
  return !entry || (entry === before && !byLines) ? 0 : NaN;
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

// What formatters and ticks change is left out, as are lines such as `}`, which any change may have.
function countLines(text: string): Lines {
  const lines: Lines = new Map();
  for (const line of text.replace(/\[.\]|[ \t\r'"`;,]+/g, '').split('\n'))
    if (/[\w\x80-\xff]/.test(line)) lines.set(line, (lines.get(line) ?? 0) + 1);
  return lines;
}
