// Release 0.1.0 recorded empty snapshots on git 2.40 or later. Acting on one would delete every file, or commit the
// wrong ones, so a resumed run refuses a journal that has them.
import { createHash } from 'node:crypto';
import { UnresumableError } from '../events/HarnessError';
import { readHead, resolveRevision } from '../git/repository';
import { splitPatch } from '../git/splitPatch';
import type { Change, Entries } from '../git/trees';
import { memo } from '../steps/Memo';
import { Project } from './Project';

const EMPTY_TREES = ['sha1', 'sha256'].map((algorithm) =>
  createHash(algorithm).update('tree 0\0').digest('hex'),
);

/** Refuses a recorded snapshot that is empty, though both the disk and the next commit's parent have files. */
export async function assertSnapshotNotEmptied(tree: string): Promise<void> {
  if (!EMPTY_TREES.includes(tree)) return;
  const { repository, snapshots } = await Project.current().open();
  const parent = memo<string>('parent').recorded ?? (await readHead(repository));
  if (EMPTY_TREES.includes(await resolveRevision(repository.git, `${parent}^{tree}`))) return;
  if (!EMPTY_TREES.includes(await snapshots.take())) throw emptiedSnapshotError();
}

/** Refuses a recorded merge that leaves no file. */
export function assertMergeNotEmptied({ from, to }: Change): void {
  if (EMPTY_TREES.includes(to) && from !== to) throw emptiedSnapshotError();
}

/** Refuses a recorded patch that deletes all of `files`. */
export function assertPatchNotEmptied(patch: string, files: Entries): void {
  const parts = splitPatch(patch);
  const onlyDeletes = parts.every(({ deleted, path }) => deleted && files.has(path));
  if (onlyDeletes && parts.length === files.size) throw emptiedSnapshotError();
}

function emptiedSnapshotError(): UnresumableError {
  return new UnresumableError(
    'SNAPSHOT_MISMATCH',
    'This run cannot be resumed: its journal says that every file of the project is gone, as the first release recorded by mistake on git 2.40 or later. Nothing was merged or committed. Untick each task whose work is not in your files, and start a new run.',
  );
}
