import { Disk } from './Disk';
import type { Git } from './git';
import { isUnder, readable, splitRecords } from './gitPaths';
import { mismatchError } from './mismatchError';
import { idOf, readIndex } from './trees';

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
 * not, or leave out a change that is on disk. It only reads the index, since a write could spoil it again.
 * Gives the result of `stage`, and the paths that the commit would change.
 */
export async function confirmStaging<T>(
  { top, own, head, paths, whole }: Staging,
  stage: () => Promise<T>,
): Promise<{ result: T; changed: string[] }> {
  const before = new Disk(top);
  const stamps = new Map(paths.map((path) => [path, before.stamp(path)]));
  const result = await stage();

  const [staged, changed] = await Promise.all([
    readIndex(own),
    own(['diff-index', '--cached', '-z', '--name-only', '--no-renames', head, '--']).then(splitRecords),
  ]);
  const ids = new Map([...staged].map(([path, entry]) => [path, idOf(entry)]));
  const disk = new Disk(top);
  // A folder takes the place of a file of that name. A file or a submodule takes the place of a folder.
  const isReplaced = (path: string): boolean =>
    !ids.has(path) &&
    paths.some(
      (other) => (isUnder(path, other) && !disk.file(path)) || (isUnder(other, path) && ids.has(other)),
    );
  const wrong = changed.filter((path) => !stamps.has(path) && !isReplaced(path));

  const [isWhole, isChanged] = [new Set(whole), new Set(changed)];
  const isStaged = async (path: string): Promise<boolean> => {
    const [stats, id] = [disk.file(path), ids.get(path)];
    if (!id) return !stats;
    if (!isWhole.has(path)) return true;
    if (!stats) return disk.isFolder(path);
    if (isChanged.has(path)) return true;
    // The commit leaves this file as it is at HEAD. That is right only if the disk has the same, as stored or converted.
    const input = disk.content(path, stats);
    const hash = async (how: string): Promise<string> =>
      String(await own(['hash-object', '--stdin', how], { input })).trim();
    return (await hash('--no-filters')) === id || (await hash(`--path=${readable(path)}`)) === id;
  };
  // A file that someone wrote meanwhile proves nothing.
  for (const [path, stamp] of stamps)
    if (!(await isStaged(path)) && disk.stamp(path) === stamp) wrong.push(path);
  if (wrong.length > 0) throw mismatchError("Git's index for the commit", wrong);
  return { result, changed };
}
