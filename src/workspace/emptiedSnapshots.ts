// Release 0.1.0 recorded empty snapshots when it ran on git 2.40 or later. To act on one would delete every
// file, or commit the wrong ones, so a resumed run refuses what it finds of them in a journal.
import { createHash } from 'node:crypto';
import { UnresumableError } from '../events/HarnessError';

const EMPTY_TREES = ['sha1', 'sha256'].map((algorithm) =>
  createHash(algorithm).update('tree 0\0').digest('hex'),
);

/** Whether a tree id is that of a tree with no files. */
export function isEmptyTree(id: string): boolean {
  return EMPTY_TREES.includes(id);
}

/** The error that refuses such a journal. */
export function emptiedSnapshotError(): UnresumableError {
  return new UnresumableError(
    'SNAPSHOT_MISMATCH',
    'This run cannot be resumed: its journal says that every file of the project is gone, as the first release recorded by mistake on git 2.40 or later. Nothing was merged or committed. Untick each task whose work is not in your files, and start a new run.',
  );
}
