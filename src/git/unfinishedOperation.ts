import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Repository } from './findRepository';

/** The first that is there names the operation: a rebase can stop in a merge or a cherry-pick. */
const FILES = {
  'rebase-apply/applying': '`git am`',
  'rebase-apply': 'a rebase',
  'rebase-merge': 'a rebase',
  MERGE_HEAD: 'a merge',
  BISECT_LOG: 'a bisect',
};
/** These are no files in a reftable repository. */
const REFS = { CHERRY_PICK_HEAD: 'a cherry-pick', REVERT_HEAD: 'a revert' };

/** Names the git operation that is in progress. A commit would conclude it, or be dropped when it is aborted. */
export async function unfinishedOperation({ git, gitDir }: Repository): Promise<string | undefined> {
  const [, operation] = Object.entries(FILES).find(([name]) => existsSync(join(gitDir, name))) ?? [];
  if (operation) return operation;
  const found = await git(['cat-file', '--batch-check'], { input: `${Object.keys(REFS).join('\n')}\n` });
  const at = String(found)
    .split('\n')
    .findIndex((line) => line.includes(' commit '));
  // Between two commits of a series, only its list is left.
  return (
    Object.values(REFS)[at] ??
    (existsSync(join(gitDir, 'sequencer/todo')) ? 'a cherry-pick or a revert' : undefined)
  );
}
