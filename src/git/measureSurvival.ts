import type { Git } from './git';
import { readObjects } from './objects';
import { type FileChange, objectId, readSizes } from './trees';

/** Larger files are compared only by their ids. */
const MAX_READ = 8 * 2 ** 20;
const READ_AT_ONCE = 20;

/** How often each line occurs in a file. */
type LineCounts = Map<string, number>;
/** The lines that a change added, or else those that it removed, each with its count before and after. */
type Delta = [line: string, before: number, after: number][];

type Filter = (text: string) => string;

const deltas = new WeakMap<FileChange, Delta>();

interface Query {
  change: FileChange;
  /** Compares only lines, so that a change of just checkboxes or white space counts as surviving. */
  byLines?: boolean;
  /** Takes out of the file's text, in latin1, what else is not to count. */
  filter?: Filter;
}

/** Whether a change counts as still there when this share of it survives. */
export function hasSurvived(share: number): boolean {
  return share >= 0.5;
}

/**
 * Adds to each query the `share` of its change, from 0 to 1, that survives in the entry `later`. It counts the added
 * lines, wherever they are now. If the change added none, it counts the removed lines that have not come back.
 */
export async function measureSurvival<Q extends Query>(
  git: Git,
  queries: readonly Q[],
  later: (query: Q) => string | undefined,
): Promise<(Q & { share: number })[]> {
  const results = queries.map((query) => ({ ...query, share: shareByIds(query, later(query)) }));
  const pending = results.filter(({ share }) => Number.isNaN(share));
  const files = new Map<string, LineCounts>();
  const getLines = (entry?: string): LineCounts | undefined => (entry ? files.get(entry) : new Map());
  while (pending.length > 0) {
    const batch = pending.splice(0, READ_AT_ONCE);
    const needed = batch.flatMap((one) =>
      deltas.has(one.change) ? later(one) : [later(one), one.change.before, one.change.after],
    );
    for (const entry of files.keys()) if (!needed.includes(entry)) files.delete(entry);
    const unread = needed.flatMap((entry) => (entry && !files.has(entry) ? entry : []));
    const filters = new Map(
      batch.flatMap((one) =>
        [later(one), one.change.before, one.change.after].map((entry) => [entry, one.filter]),
      ),
    );
    await readLineCounts(git, unread, files, filters);

    for (const result of batch) {
      const { change } = result;
      if (!deltas.has(change))
        deltas.set(change, computeDelta(getLines(change.before), getLines(change.after)));
      result.share = shareByLines(deltas.get(change) ?? [], getLines(later(result)));
    }
  }
  return results;
}

/** `NaN` if the lines must be compared. */
function shareByIds({ change: { before, after }, byLines }: Query, entry?: string): number {
  if (entry === after) return 1;
  return !entry || (entry === before && !byLines) ? 0 : NaN;
}

function computeDelta(before?: LineCounts, after?: LineCounts): Delta {
  if (!before || !after) return [];
  const lines = new Set([...before.keys(), ...after.keys()]);
  const all: Delta = [...lines].map((line) => [line, before.get(line) ?? 0, after.get(line) ?? 0]);
  const added = all.filter(([, was, is]) => is > was);
  return added.length > 0 ? added : all.filter(([, was, is]) => is < was);
}

function shareByLines(delta: Delta, now?: LineCounts): number {
  if (delta.length === 0 || !now) return 1;
  let [left, total] = [0, 0];
  for (const [line, before, after] of delta) {
    const changed = Math.abs(after - before);
    left += Math.min(changed, Math.max(0, ((now.get(line) ?? 0) - before) * Math.sign(after - before)));
    total += changed;
  }
  return left / total;
}

async function readLineCounts(
  git: Git,
  entries: string[],
  into: Map<string, LineCounts>,
  filters: ReadonlyMap<string | undefined, Filter | undefined>,
): Promise<void> {
  const sizes = await readSizes(git, [...new Set(entries)]);
  const smallFiles = [...sizes].flatMap(([entry, size]) => (size <= MAX_READ ? entry : []));
  const contents = await readObjects(git, smallFiles.map(objectId));
  for (const [at, entry] of smallFiles.entries()) {
    const text = contents[at]?.toString('latin1');
    if (text !== undefined) into.set(entry, countLines(filters.get(entry)?.(text) ?? text));
  }
}

// Ignores what formatters and ticks change, and lines such as `}`, which any change may have.
// In UTF-16, a checkbox has zero bytes in it. In UTF-8, its mark may have several bytes.
function countLines(text: string): LineCounts {
  const lines: LineCounts = new Map();
  for (const line of text.replace(/\[\0?.[\x80-\xbf]{0,3}\0?\]|[ \t\r'"`;,]+/g, '').split('\n'))
    if (/[\w\x80-\xff]/.test(line)) lines.set(line, (lines.get(line) ?? 0) + 1);
  return lines;
}
