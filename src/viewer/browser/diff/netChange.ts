import { decodePath, type FilePatch, splitPatch } from '../../../git/splitPatch';
import { pluralize } from '../model/labels';
import { applyHunks, type DiffRow } from './applyHunks';
import { showLines, type ShownLine, withoutEnd } from './showLines';

/** What became of one file. */
export interface FileChange {
  path: string;
  /** Absent for a file that was only edited. */
  status?: 'new' | 'deleted' | 'renamed';
  /** What the lines do not show. */
  notes: string[];
  lines: ShownLine[];
}

/** One file, followed through consecutive patches. */
interface History {
  first: FilePatch;
  last: FilePatch;
  diff: DiffRow[];
  isBinary: boolean;
  /** The mode that the last change of mode gave it. */
  mode?: string;
  /** Something else changed the file after its earlier patches, so this history starts anew. */
  isContinued?: boolean;
}

/** As in git, a new file is a renamed one if it shares half of its lines with a deleted file. */
const MIN_SIMILARITY = 0.5;
/** Beyond this many pairs of a deleted and a new file, only unchanged files are matched. */
const MAX_COMPARISONS = 10_000;

/** The change that consecutive git patches make together. Binary data is left out. */
export function netChange(patches: readonly string[]): FileChange[] {
  const histories = followFiles(patches.flatMap(splitPatch)).filter(
    ({ first, last }) => !(isCreation(first) && last.deleted),
  );
  return joinRenames(histories).flatMap(describeFile);
}

function followFiles(patches: FilePatch[]): History[] {
  const histories: History[] = [];
  const byPath = new Map<string, History>();
  for (const patch of patches) {
    const earlier = byPath.get(patch.oldPath);
    const [ended, begins] = [earlier?.last.newId, patch.oldId];
    const follows = earlier && (!ended || !begins || ended === begins);
    const diff = follows && applyHunks(earlier.diff, patch.text);
    const isBinary = /\n(GIT binary patch\n|Binary files )/.test(patch.text);
    const history = diff
      ? Object.assign(earlier, { last: patch, diff, isBinary: isBinary || earlier.isBinary })
      : {
          first: patch,
          last: patch,
          diff: applyHunks([], patch.text) ?? [],
          isBinary,
          isContinued: !!earlier,
        };
    if (!diff) histories.push(history);
    if (patch.newMode && !(isCreation(patch) && patch.newMode === '100644'))
      Object.assign(history, { mode: patch.newMode });
    byPath.delete(patch.oldPath);
    byPath.set(patch.path, history);
  }
  return histories;
}

/** A recording's patches hold a rename as a deletion and a new file. */
function joinRenames(histories: History[]): History[] {
  const created = histories.filter(({ first }) => isCreation(first));
  const deleted = histories.filter(({ last }) => last.deleted);
  const unmatched = new Map(deleted.map((history) => [history, distinctLines(history)]));
  const sources = new Map<History, History>();
  const match = (similarity: (old: History, added: History, lines: Set<string>) => number): void => {
    for (const added of created.filter((history) => !sources.has(history))) {
      const lines = distinctLines(added);
      let [best, highest]: [History | undefined, number] = [undefined, 0];
      for (const old of unmatched.keys()) {
        const score = similarity(old, added, lines);
        if (score >= MIN_SIMILARITY && score > highest) [best, highest] = [old, score];
      }
      if (best && unmatched.delete(best)) sources.set(added, best);
    }
  };
  match((old, added, lines) =>
    Number(haveSameContent(old.first, added.last) && (added.isBinary || lines.size > 0)),
  );
  if (unmatched.size * (created.length - sources.size) <= MAX_COMPARISONS)
    match((old, _, lines) => {
      const oldLines = unmatched.get(old) as Set<string>;
      return [...lines].filter((line) => oldLines.has(line)).length / Math.max(lines.size, oldLines.size);
    });

  return histories.flatMap((history) => {
    const old = sources.get(history);
    if (old) return { ...history, first: old.first, diff: old.diff.concat(history.diff) };
    return history.last.deleted && !unmatched.has(history) ? [] : history;
  });
}

function distinctLines({ diff }: History): Set<string> {
  return new Set(diff.flatMap((row) => (row.kind === 'gap' ? [] : withoutEnd(row.text) || [])));
}

function describeFile({ first, last, diff, isBinary, mode, isContinued }: History): FileChange[] {
  const isRenamed = first.oldPath !== last.path;
  const status = isRenamed ? 'renamed' : last.deleted ? 'deleted' : isCreation(first) ? 'new' : undefined;
  const { lines, endings } = showLines(isBinary ? [] : diff);
  const notes = [
    isRenamed && `Renamed from ${decodePath(first.oldPath)}`,
    isBinary && !haveSameContent(first, last) && 'Binary file',
    mode && `Mode ${mode}`,
    ...[...endings].map(([change, count]) => `Line ends: ${change} in ${pluralize(count, 'line')}`),
  ].filter((note) => typeof note === 'string');
  if (!status && notes.length + lines.length === 0) return [];
  if (isContinued) notes.unshift('Changed again, after an edit from elsewhere');
  return [{ path: last.name, status, notes, lines }];
}

function haveSameContent({ oldId }: FilePatch, { newId }: FilePatch): boolean {
  return oldId !== undefined && oldId === newId;
}

function isCreation({ text }: FilePatch): boolean {
  return /^.*\nnew file mode /.test(text);
}
