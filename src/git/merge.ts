import { randomUUID } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { toError } from '../events/HarnessError';
import { assertNoMismatch } from './assertions';
import { filterByAttributes } from './conversions';
import { succeeds } from './git';
import { readObjects } from './objects';
import type { PrivateGit } from './PrivateGit';
import { changedFileNames, createdPaths, type FilePatch, splitPatch } from './splitPatch';
import { type Entries, type FileChange, findDifferences, isRegularFile, objectId, readTree } from './trees';

const DOES_NOT_APPLY =
  /does not (apply|exist)|already exists|conflicts|both a file and|wrong type|beyond a symbolic link/;

/** The tree that a three-way merge of a patch into `tree` gives, or the files that conflict. No file changes. */
export async function mergePatch(
  git: PrivateGit,
  tree: string,
  given: string,
): Promise<string | { conflicts: string[] }> {
  if (given === '') return tree;
  const patch = await withUnionBases(git, tree, given);
  const env = { GIT_INDEX_FILE: join(git.gitDir, 'merge-index') };
  await git.run(['read-tree', tree], { env });
  const apply = (...flags: string[]): Promise<Buffer> =>
    git.run(['apply', '--cached', '--whitespace=nowarn', ...flags], { env, input: patch });
  try {
    await apply('--3way');
  } catch (error) {
    const unmerged = await git.run(['ls-files', '-z', '--unmerged'], { env });
    const paths = [...unmerged.toString().matchAll(/\t([^\0]+)/g)].map(([, path = '']) => path);
    const { message } = toError(error);
    if (paths.length === 0 && !DOES_NOT_APPLY.test(message)) throw error;
    // An index that has lost files would look like a conflict.
    await git.run(['read-tree', tree], { env });
    await confirmMerge(git, tree, '', await git.writeTree(env));
    // Git up to 2.33 reports any change of a binary file as a conflict, even where the patch applies cleanly.
    const fits = patch.includes('\nGIT binary patch\n') && (await succeeds(apply()));
    const named = changedFileNames(patch).filter((path) => message.includes(path));
    if (!fits) return { conflicts: [...new Set(paths.length > 0 ? paths : named)] };
  }
  const result = await git.writeTree(env);
  await confirmMerge(git, tree, patch, result);
  return result;
}

/** Git merges no two new files of one name. For one with `merge=union`, this makes the patch start from an empty file. */
async function withUnionBases(git: PrivateGit, tree: string, patch: string): Promise<string> {
  const files = await readTree(git.runWithoutIndex, tree);
  const created = createdPaths(patch).filter((path) => isRegularFile(files.get(path)));
  const unions = await filterByAttributes(git.runWithoutIndex, ['merge'], created, 'union');
  if (unions.size === 0) return patch;
  const empty = String(await git.runWithoutIndex(['hash-object', '-w', '--stdin'], { input: '' })).trim();
  const header = /\nnew file mode (100\d+)\nindex 0+(\.\.\w+)\n--- \/dev\/null\n\+\+\+ ("?)b(.*)/;
  return splitPatch(patch)
    .map(({ path, text }) =>
      unions.has(path) ? text.replace(header, `\nindex ${empty}$2 $1\n--- $3a$4\n+++ $3b$4`) : text,
    )
    .join('');
}

/** Fails with `SNAPSHOT_MISMATCH` unless `result` is `tree` with the changes of the patch, and no others. */
async function confirmMerge(git: PrivateGit, tree: string, patch: string, result: string): Promise<void> {
  const before = await readTree(git.runWithoutIndex, tree);
  const after = await readTree(git.runWithoutIndex, result);
  // A file that becomes a link has two parts, and the last one says how it ends.
  const parts = new Map(splitPatch(patch).map((part) => [part.path, part]));
  const wrong = findDifferences(before, after).filter((path) => !parts.has(path));
  for (const [path, part] of parts)
    if (!(await isResultOf(git, part, before.get(path), after.get(path)))) wrong.push(path);
  assertNoMismatch("Git's merge", wrong);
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

/** What each path becomes. A path that conflicts is in `changes` too, with the entry that its change asked for. */
export interface MergedChanges {
  changes: FileChange[];
  conflicts: string[];
}

/** Merges each change into `files`, without touching the disk. It needs no patch, so files may have any size. */
export async function mergeChanges(
  git: PrivateGit,
  files: Entries,
  changes: readonly FileChange[],
): Promise<MergedChanges> {
  const merged: MergedChanges = { changes: [], conflicts: [] };
  for (const { path, before, after } of changes) {
    const present = files.get(path);
    const isTrivial = present === before || present === after;
    const result = isTrivial ? undefined : await mergeEntries(git, present, before, after);
    if (!isTrivial && !result) merged.conflicts.push(path);
    merged.changes.push({ path, before: present, after: result ?? after });
  }
  return merged;
}

/**
 * Merges the ids of one side, the base and the other side, with no index. Undefined for a conflict, a binary file, or
 * content that is not stored.
 */
async function mergeBlobs(git: PrivateGit, ids: readonly string[]): Promise<string | undefined> {
  const files = ids.map(() => join(git.gitDir, `version-${randomUUID()}`));
  let input: Buffer;
  try {
    for (const [at, content] of (await readObjects(git.runWithoutIndex, ids)).entries()) {
      if (!content) return undefined;
      writeFileSync(files[at] as string, content);
    }
    input = await git.runWithoutIndex(['merge-file', '--stdout', ...files]);
  } catch {
    return undefined;
  } finally {
    for (const file of files) rmSync(file, { force: true });
  }
  return String(await git.runWithoutAlternate(['hash-object', '-w', '--stdin'], { input })).trim();
}

async function mergeEntries(
  git: PrivateGit,
  present?: string,
  before?: string,
  after?: string,
): Promise<string | undefined> {
  if (!isRegularFile(present) || !isRegularFile(before) || !isRegularFile(after)) return undefined;
  const pick = (part: (entry: string) => string): string | undefined => {
    if (part(before) === part(after)) return part(present);
    return [part(before), part(after)].includes(part(present)) ? part(after) : undefined;
  };
  const id = pick(objectId) ?? (await mergeBlobs(git, [present, before, after].map(objectId)));
  return id && `${pick((entry) => entry.slice(0, 6))} ${id}`;
}
