import { isUtf8 } from 'node:buffer';
import { join } from 'node:path';
import { joinRecords, readable, splitRecords } from './gitPaths';
import type { PrivateGit } from './PrivateGit';

/**
 * The files of a work tree that git does not ignore, found with no index. Paths are in latin1. Only those
 * that are `isWanted` are given, and only such nested repositories are entered.
 */
export async function listFiles(git: PrivateGit, isWanted: (path: string) => boolean): Promise<string[]> {
  const paths = await walk(git, '', isWanted);
  if (paths.length === 0) return paths;

  // The walk of a nested repository has not seen the ignore rules above it.
  const input = joinRecords(paths.map((path) => `./${path}`));
  const ask = ['check-ignore', '--no-index', '-z', '--stdin'];
  const ignored = new Set(splitRecords(await git.runWithoutIndex(ask, { input, tolerate: 1 })));
  return paths.filter((path) => !ignored.has(`./${path}`));
}

async function walk(git: PrivateGit, folder: string, isWanted: (path: string) => boolean): Promise<string[]> {
  const listing = await git
    .over(join(git.workTree, readable(folder)))
    .runWithoutIndex(['ls-files', '-z', '--others', '--exclude-standard']);
  const paths = splitRecords(listing)
    .map((name) => folder + name)
    .filter(isWanted);

  // Git lists a nested repository as a folder. It can be started there only if the name is text.
  let files = paths.filter((path) => !path.endsWith('/'));
  for (const nested of paths.filter((path) => path.endsWith('/') && isUtf8(Buffer.from(path, 'latin1'))))
    files = files.concat(await walk(git, nested, isWanted));
  return files;
}
