import { copyFile, readdir, readFile, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf } from '../events/HarnessError';
import { joinRecords } from './gitPaths';
import type { PrivateGit } from './PrivateGit';
import { isEnabled, type Repository } from './repository';

/** Pathspecs that select the files which some attribute converts. */
const CONVERTED = ['!text !eol !crlf', '-text'].map(
  (endings) => `:(exclude,attr:${endings} !filter !ident !working-tree-encoding)`,
);

/** What the user's index holds. Paths are in latin1. */
export interface BorrowedIndex {
  tracked: string[];
  submodules: string[];
  /** The files that a filter converts, so that the repository does not hold their bytes. */
  filtered: string[];
  /** The filtered files that Git LFS keeps. */
  lfs: string[];
}

/** Gives `copy` the user's objects, ignore rules and index, so that git need not hash their files again. */
export async function borrowIndex(user: Repository, copy: PrivateGit): Promise<BorrowedIndex> {
  const readInfo = (name: string): Promise<Buffer | string> =>
    readFile(join(user.commonDir, 'info', name)).catch(() => '');
  copy.write('objects/info/alternates', `${join(user.commonDir, 'objects')}\n`);
  copy.write('info/exclude', await readInfo('exclude'));
  await copyIndex(user.gitDir, copy.gitDir);

  const list = async (...args: string[]): Promise<string> =>
    `\0${(await copy.run(['ls-files', '-z', '--stage', '-v', ...args])).toString('latin1')}`;
  const convertsAll = isEnabled(user.config['core.autocrlf']);
  const [all, converted, filtered, lfs] = await copy.withAttributes(await readInfo('attributes'), () =>
    Promise.all([
      list(),
      convertsAll ? undefined : list('--', ...CONVERTED),
      list('--', ':(exclude,attr:!filter)'),
      list('--', ':(attr:filter=lfs)'),
    ]),
  );

  // The index may be wrong about the bytes of a converted file, and of one whose tag is not H (unmerged,
  // assume-unchanged, skip-worktree). Re-adding them drops their flags and stat data, so git reads them.
  const unreliable = [...(converted ?? all).matchAll(/\0. ([^\0]+)/g), ...all.matchAll(/\0[^H] ([^\0]+)/g)];
  if (unreliable.length > 0) {
    const entries = unreliable.map(([, entry = '']) => entry.replace(/ \d\t/, '\t'));
    await copy.run(['update-index', '-z', '--index-info'], { input: joinRecords(entries) });
  }
  const parsePaths = (listing: string, entry = /\0[^\t]+\t([^\0]+)/g): string[] =>
    [...listing.matchAll(entry)].map(([, path = '']) => path);
  return {
    tracked: parsePaths(all),
    submodules: parsePaths(all, /\0. 160000 [^\t]+\t([^\0]+)/g),
    filtered: parsePaths(filtered),
    lfs: parsePaths(lfs),
  };
}

/** Copies the index from one git directory to another. */
export async function copyIndex(from: string, to: string): Promise<void> {
  // A split index keeps most of its entries in a shared file.
  for (const name of (await readdir(from)).filter((name) => /^(index|sharedindex\.\w+)$/.test(name))) {
    try {
      const seconds = Math.floor((await stat(join(from, name))).mtimeMs / 1000);
      await copyFile(join(from, name), join(to, name));
      // Git rereads files that are as new as the index. A newer copy would hide an edit made in that tick.
      await utimes(join(to, name), seconds, seconds);
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') throw error;
    }
  }
}
