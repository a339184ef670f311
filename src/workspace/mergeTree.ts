import { join } from 'node:path';
import { toError } from '../events/HarnessError';
import { confirmMerge } from './confirmMerge';
import type { PrivateGit } from './PrivateGit';
import { filesIn } from './splitPatch';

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
