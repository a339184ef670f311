import { join } from 'node:path';
import { toError } from '../events/HarnessError';
import { mergeBlobs } from './mergeChanges';
import { mismatchError } from './mismatchError';
import type { PrivateGit } from './PrivateGit';
import { type FilePatch, filesIn, splitPatch } from './splitPatch';
import { readTree } from './trees';

const MISFIT =
  /does not (apply|exist)|already exists|conflicts|both a file and|wrong type|beyond a symbolic link/;

/** The tree that a three-way merge of a patch into `tree` gives, or the files that conflict. No file changes. */
export async function mergeTree(
  git: PrivateGit,
  tree: string,
  patch: string,
): Promise<string | { conflicts: string[] }> {
  if (patch === '') return tree;
  const env = { GIT_INDEX_FILE: join(git.gitDir, 'merge-index') };
  await git.run(['read-tree', tree], { env });
  // An index that has lost files would pass for a conflict, and the task would be redone for nothing.
  const start = await git.writeTree(env);
  if (start !== tree) await confirmMerge(git, tree, '', start);
  const apply = (...flags: string[]): Promise<Buffer> =>
    git.run(['apply', '--cached', '--whitespace=nowarn', ...flags], { env, input: patch });
  try {
    await apply('--3way');
  } catch (error) {
    const unmerged = await git.run(['ls-files', '-z', '--unmerged'], { env });
    const paths = [...unmerged.toString().matchAll(/\t([^\0]+)/g)].map(([, path = '']) => path);
    const { message } = toError(error);
    if (paths.length === 0 && !MISFIT.test(message)) throw error;
    // Gits up to 2.33 take any change of a binary file for a conflict, even where the patch fits as it is.
    const fits =
      patch.includes('\nGIT binary patch\n') &&
      (await git
        .run(['read-tree', tree], { env })
        .then(() => apply())
        .catch(() => false));
    const named = filesIn(patch).filter((path) => message.includes(path));
    if (!fits) return { conflicts: [...new Set(paths.length > 0 ? paths : named)] };
  }
  const result = await git.writeTree(env);
  await confirmMerge(git, tree, patch, result);
  return result;
}

/** Fails with `SNAPSHOT_MISMATCH` unless `result` is `tree` with the changes of the patch, and no others. */
async function confirmMerge(git: PrivateGit, tree: string, patch: string, result: string): Promise<void> {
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
