import type { BorrowedIndex } from './borrowIndex';
import { Disk } from './Disk';
import type { Git } from './git';
import { quoted } from './gitPaths';
import type { PrivateGit } from './PrivateGit';
import { type FileChange, idOf, readTree } from './trees';

/** How much of the untracked files that a run finds is copied. */
const BUDGET = 8 * 2 ** 20;
/** In a folder that does not fit the budget, files up to this size are still copied, while it lasts. */
const SMALL = 64 * 2 ** 10;

/**
 * The files whose content snapshots do not copy: what Git LFS has committed, and untracked data past a budget. A
 * snapshot still has their names and ids, and their content is read from the disk if something needs it.
 */
export class LargeFiles {
  private readonly paths: Set<string>;
  /** The files whose bytes the repository holds already, apart from uncommitted edits. */
  private readonly plain: Set<string>;
  private budget = BUDGET;

  constructor(
    private readonly git: PrivateGit,
    { tracked = [], filtered = [], lfs = [] }: Partial<BorrowedIndex> = {},
  ) {
    this.paths = new Set(lfs);
    this.plain = new Set(tracked);
    for (const path of filtered) this.plain.delete(path);
  }

  has(path: string): boolean {
    return this.paths.has(path);
  }

  /** Picks them from the files that a first snapshot must add. The folders with the least to copy go first. */
  choose(paths: readonly string[]): void {
    const disk = new Disk(this.git.workTree);
    const files = paths
      .filter((path) => !this.plain.has(path) && !this.has(path) && disk.file(path)?.isFile())
      .map((path) => ({
        path,
        size: disk.size(path),
        top: path.replace(/\/.*/s, ''),
        folder: path.replace(/[^/]*$/, ''),
      }));
    // A top-level name has no slash, and a folder's ends in one.
    const totals = new Map<string, number>();
    const total = (name: string): number => totals.get(name) ?? 0;
    for (const { size, top, folder } of files)
      if (size <= BUDGET) for (const name of [top, folder]) totals.set(name, total(name) + size);

    files.sort((a, b) => total(a.top) - total(b.top) || total(a.folder) - total(b.folder) || a.size - b.size);
    const fits = new Map<string, boolean>();
    for (const { path, size, top } of files) {
      if (!fits.has(top)) fits.set(top, total(top) <= this.budget);
      if (size <= this.budget && (fits.get(top) || size <= SMALL)) this.budget -= size;
      else this.paths.add(path);
    }
  }

  /** A file that has changed since is some task's work, and is copied unless it is large by itself. */
  reconsider(changed: readonly string[], isUnlimited: (path: string) => boolean): void {
    const disk = new Disk(this.git.workTree);
    for (const path of changed) {
      if (disk.size(path) <= BUDGET) this.paths.delete(path);
      else if (isUnlimited(path)) this.paths.add(path);
    }
  }

  /**
   * Copies these files from the disk for as long as the snapshots are open, and not into the user's repository.
   * Gives the id of each one that is there.
   */
  lend(paths: readonly string[]): Promise<Map<string, string>> {
    return this.copy(paths, { GIT_OBJECT_DIRECTORY: undefined });
  }

  /** Copies these files from the disk to where all other content goes. */
  async store(paths: readonly string[]): Promise<void> {
    await this.copy(paths);
  }

  private async copy(paths: readonly string[], env?: NodeJS.ProcessEnv): Promise<Map<string, string>> {
    const disk = new Disk(this.git.workTree);
    const present = paths.filter((path) => disk.file(path)?.isFile());
    if (present.length === 0) return new Map();
    const input = present.map((path) => `${quoted(path)}\n`).join('');
    const write = ['hash-object', '-w', '--no-filters', '--stdin-paths'];
    const ids = String(await this.git.runWithoutAlternate(write, { input, env })).split('\n');
    return new Map(present.map((path, at) => [path, ids[at] as string]));
  }
}

/** The files of a tree whose content `git` does not find, each as a deletion. `whole` is a tree that lacks none. */
export async function unstoredIn(git: Git, tree: string, whole?: string): Promise<FileChange[]> {
  const ask = [
    'rev-list',
    '--objects',
    '--missing=print',
    '--quiet',
    tree,
    ...(whole ? [`^${whole}`] : []),
    '--',
  ];
  const missing = new Set(String(await git(ask)).match(/\w+/g));
  if (missing.size === 0) return [];
  return [...(await readTree(git, tree))].flatMap(([path, before]) =>
    missing.has(idOf(before)) ? { path, before } : [],
  );
}
