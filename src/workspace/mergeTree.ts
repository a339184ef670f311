import { join } from 'node:path';
import { toError } from '../events/HarnessError';
import type { PrivateGit } from './PrivateGit';
import { snapshotMismatch } from './snapshotMismatch';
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
  const confirmed = async (applied: string): Promise<string> => {
    const result = String(await git.run(['write-tree', '--missing-ok'], { env })).trim();
    if (result !== tree || applied) await confirmMerge(git, tree, applied, result);
    return result;
  };

  await git.run(['read-tree', tree], { env });
  // An index that has lost files would pass for a conflict, and the task would be redone for nothing.
  await confirmed('');
  try {
    await git.run(['apply', '--cached', '--3way', '--whitespace=nowarn'], { env, input: patch });
  } catch (error) {
    const unmerged = await git.run(['ls-files', '-z', '--unmerged'], { env });
    const paths = [...unmerged.toString().matchAll(/\t([^\0]+)/g)].map(([, path = '']) => path);
    const { message } = toError(error);
    if (paths.length === 0 && !MISFIT.test(message)) throw error;
    const named = filesIn(patch).filter((path) => message.includes(path));
    return { conflicts: [...new Set(paths.length > 0 ? paths : named)] };
  }
  return confirmed(patch);
}

/** Fails unless `result` is `tree` with the changes of the patch, and no others. */
async function confirmMerge(git: PrivateGit, tree: string, patch: string, result: string): Promise<void> {
  const [before, after] = await Promise.all([readTree(git, tree), readTree(git, result)]);
  // A file that becomes a link has two parts, and the last one says how it ends.
  const parts = new Map(splitPatch(patch).map((part) => [part.path, part]));
  const wrong = [...new Set([...before.keys(), ...after.keys(), ...parts.keys()])].filter((path) => {
    const [part, was, is] = [parts.get(path), before.get(path), after.get(path)];
    return part ? !isResultOf(part, was, is) : was !== is;
  });
  if (wrong.length > 0) throw snapshotMismatch("Git's merge", wrong);
}

function isResultOf({ deleted, oldId, newId, newMode }: FilePatch, was?: string, is?: string): boolean {
  if (deleted || !is) return deleted && !is;
  if (newMode && !is.startsWith(newMode)) return false;
  // Where both sides changed a file, only git knows the bytes that come of it.
  const isOneSided = newId && oldId && (!was || was.endsWith(oldId));
  return !isOneSided || is.endsWith(newId);
}
