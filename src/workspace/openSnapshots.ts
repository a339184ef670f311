import { realpath } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { HarnessError } from '../events/HarnessError';
import { borrowIndex } from './borrowIndex';
import { findRepository, type Repository } from './findRepository';
import { isUnder, latin1 } from './gitPaths';
import { pathWithin } from './pathWithin';
import { PrivateGit } from './PrivateGit';
import { Snapshots } from './Snapshots';

/** A folder of the user's, and the means to take snapshots of it. */
export interface OpenFolder {
  repository: Repository;
  /** From the top of the repository. */
  folder: string;
  snapshots: Snapshots;
}

/**
 * Fails with `GIT_FAILED` where git cannot see `dir`. `exclude` holds absolute paths. Snapshots that are
 * `lasting` follow the whole repository, are confirmed against the disk, and are kept among the repository's
 * own objects, as a stash is.
 */
export async function openSnapshots(
  dir: string,
  exclude: readonly string[] = [],
  { lasting = false } = {},
): Promise<OpenFolder> {
  const repository = await findRepository(dir);
  const folder = pathWithin(repository.top, await realpath(dir)) ?? '';
  const git = PrivateGit.create(repository.top, repository.objectFormat, repository.fileSettings);
  if (lasting) git.objects = join(repository.commonDir, 'objects');
  try {
    const { tracked, submodules } = await borrowIndex(repository, git);
    if (folder && (await git.run(['check-ignore', '--', `./${folder}`], { tolerate: 1 })).length > 0) {
      throw new HarnessError('GIT_FAILED', 'git ignores that folder');
    }
    const paths = await Promise.all([join(dir, '.harness/runs'), ...exclude].map(resolveLinks));
    const snapshots = new Snapshots({
      git,
      exclude: paths,
      ...(lasting ? { tracked } : { unconfirmedFolder: folder }),
    });
    if (submodules.some((path) => isUnder(latin1(folder), path))) snapshots.omitted.add('submodules');
    return { repository, folder, snapshots };
  } catch (error) {
    git.remove();
    throw error;
  }
}

/** `realpath`, for a path that need not exist yet. */
function resolveLinks(path: string): Promise<string> {
  if (dirname(path) === path) return Promise.resolve(path);
  return realpath(path).catch(async () => join(await resolveLinks(dirname(path)), basename(path)));
}
