// A file can vanish from a checkout without being deleted. To merge that as a deletion would lose the user's file.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Disk } from './Disk';
import type { Git } from './git';
import { splitRecords } from './gitPaths';
import type { PrivateGit } from './PrivateGit';
import { type Entries, idOf, sizesOf } from './trees';

/** A fresh checkout. Paths are in latin1. */
export interface CheckedOut {
  tree: string;
  /** The files of that tree, less any submodule. */
  files: Entries;
  /** A time by the disk's clock at which the checkout held those files, and no others. */
  filledAt: number;
}

/** The paths that an index marks as left out of the folder on purpose, as a sparse checkout does. */
export async function hiddenPaths(git: Git): Promise<Set<string>> {
  const records = splitRecords(await git(['ls-files', '-z', '-t']));
  return new Set(records.flatMap((record) => (record.startsWith('S') ? record.slice(2) : [])));
}

/** Those of the missing files that the agent's own git has hidden. */
export async function findHidden(git: PrivateGit, missing: readonly string[]): Promise<string[]> {
  const own = join(git.workTree, '.git');
  if (missing.length === 0 || !existsSync(join(own, 'info/sparse-checkout'))) return [];
  // The agent may have committed, so its index can name trees that only its own repository has.
  const env = { GIT_INDEX_FILE: join(own, 'index'), GIT_OBJECT_DIRECTORY: join(own, 'objects') };
  const hidden = await hiddenPaths((args) => git.run(args, { env }));
  return missing.filter((path) => hidden.has(path));
}

/**
 * The ignored files that the deleted ones were moved to. Such a file is as old as the checkout, or has the
 * content of a deleted file that none of the `changed` files has.
 */
export async function findMoved(
  git: PrivateGit,
  { files, filledAt }: CheckedOut,
  { deleted, changed }: Record<'deleted' | 'changed', readonly string[]>,
  isWithheld: (path: string) => boolean,
): Promise<string[]> {
  const entries = deleted.flatMap((path) => files.get(path) ?? []);
  if (entries.length === 0) return [];
  const listing = await git.run(['ls-files', '-z', '--others', '--ignored', '--exclude-standard']);
  const ignored = splitRecords(listing).filter((path) => !isWithheld(path));
  if (ignored.length === 0) return [];

  const disk = new Disk(git.workTree);
  // A file system that keeps no time of birth gives zero.
  const isOld = (path: string, born = disk.file(path)?.birthtimeMs): boolean => !!born && born <= filledAt;
  const moved = new Set(ignored.filter((path) => isOld(path)));
  const sizes = new Set((await sizesOf(git.runWithoutIndex, entries)).values());
  const unfound = new Set(entries.map(idOf));
  const seen = new Set([...changed, ...moved]);
  for (const path of new Set([...seen, ...ignored])) {
    const stats = disk.file(path);
    const entry = stats?.size && sizes.has(stats.size) && (await disk.entry(path, stats, git.idLength));
    if (entry && unfound.delete(idOf(entry)) && !seen.has(path)) moved.add(path);
  }
  return [...moved];
}
