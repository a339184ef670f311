import { realpath } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { HarnessError } from '../events/HarnessError';
import { pathWithin } from '../process/paths';
import { borrowIndex } from './borrowIndex';
import { isUnder, toLatin1 } from './gitPaths';
import { PrivateGit } from './PrivateGit';
import { findRepository, listUncommitted, type Repository } from './repository';
import { Snapshots } from './Snapshots';

/** A folder of the user's, and the means to take snapshots of it. */
export interface OpenFolder {
  repository: Repository;
  /** From the top of the repository. */
  folder: string;
  snapshots: Snapshots;
  /** The latin1 paths of Git LFS files with uncommitted edits. Empty unless the snapshots are persistent. */
  editedLfs: readonly string[];
}

export interface OpenOptions {
  /** Snapshots follow the whole repository, are confirmed against the disk, and are stored in the user's `.git`. */
  persistent?: boolean;
}

/** Fails with `GIT_FAILED` where git cannot see `dir`. `exclude` holds absolute paths. */
export async function openSnapshots(
  dir: string,
  exclude: readonly string[] = [],
  { persistent = false }: OpenOptions = {},
): Promise<OpenFolder> {
  const repository = await findRepository(dir);
  const folder = pathWithin(repository.top, await realpath(dir)) ?? '';
  const git = PrivateGit.create(repository.top, repository.objectFormat, repository.fileSettings);
  if (persistent)
    [git.objects, git.alternate] = [join(repository.commonDir, 'objects'), join(git.gitDir, 'objects')];
  try {
    const borrowed = await borrowIndex(repository, git);
    if (folder && (await git.run(['check-ignore', '--', `./${folder}`], { tolerate: 1 })).length > 0)
      throw new HarnessError('GIT_FAILED', 'git ignores that folder');
    const editedLfs = persistent && borrowed.lfs.length > 0 ? await listEditedLfs(repository) : [];
    const snapshots = new Snapshots({
      git,
      exclude: await Promise.all(exclude.map(resolveLinks)),
      folder,
      borrowed: { ...borrowed, lfs: borrowed.lfs.filter((path) => !editedLfs.includes(path)) },
      isFolderOnly: !persistent,
    });
    if (borrowed.submodules.some((path) => isUnder(toLatin1(folder), path)))
      snapshots.omitted.add('submodules');
    return { repository, folder, snapshots, editedLfs };
  } catch (error) {
    git.remove();
    throw error;
  }
}

// Only the user's own git has the LFS filter, which the comparison needs.
function listEditedLfs({ git }: Repository): Promise<string[]> {
  return listUncommitted(git, '-uno', '--', ':(attr:filter=lfs)').catch(() => []);
}

/** `realpath`, for a path that need not exist yet. */
function resolveLinks(path: string): Promise<string> {
  if (dirname(path) === path) return Promise.resolve(path);
  return realpath(path).catch(async () => join(await resolveLinks(dirname(path)), basename(path)));
}
