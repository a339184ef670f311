import { Disk } from './Disk';
import type { Git } from './git';
import { isUnder, splitRecords } from './gitPaths';
import { snapshotMismatch } from './snapshotMismatch';

/** What a commit is to hold. Paths are in latin1. */
interface Staging {
  top: string;
  /** Git with the commit's own index. */
  own: Git;
  head: string;
  /** The files that the work changed. */
  paths: readonly string[];
  /** Those of them that are staged as they are on disk. */
  whole: readonly string[];
}

/**
 * Runs `stage`, and fails with `SNAPSHOT_MISMATCH` if the commit would then change a file that the work did
 * not, or if it and the disk disagree about whether a changed file exists.
 */
export async function confirmStaging<T>(
  { top, own, head, paths, whole }: Staging,
  stage: () => Promise<T>,
): Promise<T> {
  const before = new Disk(top);
  const stamps = whole.map((path) => before.stamp(path));
  const result = await stage();

  const tree = String(await own(['write-tree', '--missing-ok'])).trim();
  const [held, changed] = await Promise.all([
    own(['ls-tree', '-r', '-z', '--name-only', tree]).then((names) => new Set(splitRecords(names))),
    own(['diff-tree', '-r', '-z', '--name-only', '--no-renames', head, tree]).then(splitRecords),
  ]);
  const [disk, wanted] = [new Disk(top), new Set(paths)];
  // A folder takes the place of a file of that name, and the other way round.
  const isReplaced = (path: string): boolean =>
    !held.has(path) &&
    !disk.file(path) &&
    paths.some((other) => isUnder(path, other) || isUnder(other, path));
  const strays = changed.filter((path) => !wanted.has(path) && !isReplaced(path));
  // A file that someone wrote meanwhile proves nothing.
  const misread = whole.filter(
    (path, at) =>
      disk.stamp(path) === stamps[at] && !disk.isFolder(path) && held.has(path) !== Boolean(disk.file(path)),
  );
  if (strays.length + misread.length > 0)
    throw snapshotMismatch("Git's index for the commit", [...strays, ...misread]);
  return result;
}
