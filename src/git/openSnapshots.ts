import { realpath } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { HarnessError } from '../events/HarnessError';
import { pathWithin } from '../process/paths';
import { borrowIndex } from './borrowIndex';
import { findRepository, type Repository } from './findRepository';
import { isUnder, latin1, splitRecords } from './gitPaths';
import { PrivateGit } from './PrivateGit';
import { Snapshots } from './Snapshots';

/** A folder of the user's, and the means to take snapshots of it. */
export interface OpenFolder {
  repository: Repository;
  /** From the top of the repository. */
  folder: string;
  snapshots: Snapshots;
  /** The latin1 paths of the Git LFS files that had uncommitted edits. Only lasting snapshots look for them. */
  editedLfs: readonly string[];
}

interface OpenOptions {
  /** They follow the whole repository, are confirmed against the disk, and are stored among its own objects. */
  lasting?: boolean;
}

/** Fails with `GIT_FAILED` where git cannot see `dir`. `exclude` holds absolute paths. */
export async function openSnapshots(
  dir: string,
  exclude: readonly string[] = [],
  { lasting = false }: OpenOptions = {},
): Promise<OpenFolder> {
  const repository = await findRepository(dir);
  const folder = pathWithin(repository.top, await realpath(dir)) ?? '';
  const git = PrivateGit.create(repository.top, repository.objectFormat, repository.fileSettings);
  if (lasting)
    [git.objects, git.alternate] = [join(repository.commonDir, 'objects'), join(git.gitDir, 'objects')];
  try {
    const borrowed = await borrowIndex(repository, git);
    if (folder && (await git.run(['check-ignore', '--', `./${folder}`], { tolerate: 1 })).length > 0) {
      throw new HarnessError('GIT_FAILED', 'git ignores that folder');
    }
    const editedLfs = lasting && borrowed.lfs.length > 0 ? await editedLfsIn(repository) : [];
    const paths = await Promise.all(exclude.map(resolveLinks));
    const snapshots = new Snapshots({
      git,
      exclude: paths,
      folder,
      borrowed: { ...borrowed, lfs: borrowed.lfs.filter((path) => !editedLfs.includes(path)) },
      unconfirmedFolder: lasting ? undefined : folder,
    });
    if (borrowed.submodules.some((path) => isUnder(latin1(folder), path)))
      snapshots.omitted.add('submodules');
    return { repository, folder, snapshots, editedLfs };
  } catch (error) {
    git.remove();
    throw error;
  }
}

// Only the user's own git has the filter that can tell.
async function editedLfsIn({ git }: Repository): Promise<string[]> {
  const ask = ['status', '--porcelain', '-z', '--no-renames', '-uno', '--', ':(attr:filter=lfs)'];
  const records = await git(ask, { env: { GIT_OPTIONAL_LOCKS: '0' } }).then(splitRecords, () => []);
  return records.map((record) => record.slice(3));
}

/** `realpath`, for a path that need not exist yet. */
function resolveLinks(path: string): Promise<string> {
  if (dirname(path) === path) return Promise.resolve(path);
  return realpath(path).catch(async () => join(await resolveLinks(dirname(path)), basename(path)));
}
