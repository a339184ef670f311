// Copies what git ignores from the user's folder into a worktree.
import { constants, existsSync, lstatSync, realpathSync, statSync } from 'node:fs';
import { chmod, copyFile, mkdir, readdir, realpath, stat, symlink } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { HarnessError } from '../events/HarnessError';
import { Disk } from '../git/Disk';
import { isUnder, parentFolders, toFsPath, toLatin1 } from '../git/gitPaths';
import { isWithin, pathWithin } from '../process/paths';

/** Refuses a path, relative to `cwd`, that could not be copied into a worktree. */
export function assertCopyable(cwd: string, paths: readonly string[]): void {
  const dir = realpathSync(cwd);
  const top = findTop(dir) ?? dir;
  for (const given of paths) {
    const path = resolve(dir, given);
    const refuse = (problem: string): never => {
      throw new HarnessError('INVALID_USAGE', `Cannot copy "${given}" into worktrees: ${problem}`);
    };
    if (!given || !existsSync(path))
      refuse(
        `there is no such file or folder in ${dir}. Create it, correct the path, or leave it out of --copy.`,
      );
    if (locate(top, path) === undefined)
      refuse(`it is outside the repository ${top}. Name a path inside, or have --setup fetch it.`);
  }
}

/** Where an existing path is, from `top`, if it is inside. A link at the end of the path is not followed. */
export function locate(top: string, path: string): string | undefined {
  return pathWithin(top, join(realpathSync(dirname(path)), basename(path)));
}

export interface Copy {
  /** In latin1, from the top. Each folder ends in a slash. */
  made: string[];
  /** The files and folders that were read, each with its time of change. */
  sources: Map<Buffer | string, number>;
}

/** Whether the user's files are still as they were copied. */
export function isCurrent({ sources }: Copy): boolean {
  return [...sources].every(([path, time]) => statSync(path, { throwIfNoEntry: false })?.ctimeMs === time);
}

/**
 * Copies the file or folder `root` from the repository at `top` to the worktree at `worktree`, except for what is there
 * already. No link in the copy leads out of the worktree. `root` is in latin1, from the top.
 */
export async function copyAbsent(top: string, worktree: string, root: string): Promise<Copy> {
  const made: string[] = [];
  const sources: Copy['sources'] = new Map();
  const disk = new Disk(worktree);
  const isThere = (path: string): boolean => !!lstatSync(toFsPath(worktree, path), { throwIfNoEntry: false });

  // `entered` holds the real folders that are being copied, outermost first.
  const copy = async (path: string, entered: readonly string[]): Promise<void> => {
    const [from, to] = [toFsPath(top, path), toFsPath(worktree, path)];
    // A link that leads nowhere has nothing to copy.
    if (!existsSync(from) || (isThere(path) && !disk.isFolder(path))) return;
    const [real, stats] = await Promise.all([realpath(from, 'latin1'), stat(from)]);
    sources.set(from, stats.ctimeMs);
    const twin = path !== root && lstatSync(from).isSymbolicLink() ? findTwin(real, entered[0]) : undefined;
    if (twin !== undefined) {
      await symlink(Buffer.from(relative(`/${dirname(path)}`, `/${twin}`) || '.', 'latin1'), to);
      made.push(path);
    } else if (stats.isFile()) {
      await copyFile(from, to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
      made.push(path);
    } else if (stats.isDirectory() && ![toLatin1(top), ...entered].some((dir) => isWithin(real, dir))) {
      if (!isThere(path)) {
        await mkdir(to);
        // A folder that its owner cannot write could be neither filled nor removed.
        await chmod(to, stats.mode | 0o700);
        made.push(`${path}/`);
      }
      for (const name of await readdir(from, 'latin1')) await copy(`${path}/${name}`, [...entered, real]);
    }
  };

  // The worktree's own counterpart of a link's target, as for the links in `node_modules`.
  const findTwin = (target: string, realRoot = ''): string | undefined => {
    if (isUnder(realRoot, target)) return join(root, relative(realRoot, target));
    const path = pathWithin(toLatin1(top), target);
    return path !== undefined && (disk.isFolder(path || '.') || disk.file(path)?.isFile()) ? path : undefined;
  };

  for (const parent of parentFolders(root).map((folder) => folder.slice(0, -1))) {
    if (!isThere(parent)) await mkdir(toFsPath(worktree, parent));
    else if (!disk.isFolder(parent))
      throw new Error('in the worktree, its path leads through a link or a file');
  }
  await copy(root, []);
  return { made, sources };
}

function findTop(dir: string): string | undefined {
  if (existsSync(join(dir, '.git'))) return dir;
  return dirname(dir) === dir ? undefined : findTop(dirname(dir));
}
