import { mergeBlobs } from './mergeChanges';
import { mismatchError } from './mismatchError';
import type { PrivateGit } from './PrivateGit';
import { type FilePatch, splitPatch } from './splitPatch';
import { readTree } from './trees';

/** Fails with `SNAPSHOT_MISMATCH` unless `result` is `tree` with the changes of the patch, and no others. */
export async function confirmMerge(
  git: PrivateGit,
  tree: string,
  patch: string,
  result: string,
): Promise<void> {
  const [before, after] = await Promise.all([
    readTree(git.runWithoutIndex, tree),
    readTree(git.runWithoutIndex, result),
  ]);
  // A file that becomes a link has two parts, and the last one says how it ends.
  const parts = new Map(splitPatch(patch).map((part) => [part.path, part]));
  const wrong = [...new Set([...before.keys(), ...after.keys()])].filter(
    (path) => !parts.has(path) && before.get(path) !== after.get(path),
  );
  for (const [path, part] of parts)
    if (!(await isResultOf(git, part, before.get(path), after.get(path)))) wrong.push(path);
  if (wrong.length > 0) throw mismatchError("Git's merge", wrong);
}

async function isResultOf(git: PrivateGit, part: FilePatch, was?: string, is?: string): Promise<boolean> {
  const { deleted, oldId, newId, newMode } = part;
  if (deleted || !is) return deleted && !is;
  if (newMode && !is.startsWith(newMode)) return false;
  const [wasId, id] = [was?.slice(-git.idLength), is.slice(-git.idLength)];
  if (!oldId || !newId) return id === wasId;
  if (!wasId || wasId === oldId) return id === newId;
  // A new file over one that is there already has no base to merge from.
  if (/^0+$/.test(oldId)) return true;

  // Both sides changed the file. A result that is just one of the three versions may have lost a side.
  const versions = [wasId, oldId, newId];
  return !versions.includes(id) || ((await mergeBlobs(git, versions)) ?? id) === id;
}
