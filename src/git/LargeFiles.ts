import type { BorrowedIndex } from './borrowIndex';
import { Disk } from './Disk';
import type { Git } from './git';
import { quotePath } from './gitPaths';
import type { PrivateGit } from './PrivateGit';
import { changesBetween, type FileChange, objectId, readSizes, readTree } from './trees';

/** How many bytes of untracked files the first snapshot copies. */
const BUDGET = 8 * 2 ** 20;
/** In a folder that does not fit the budget, files up to this size are still copied, while it lasts. */
const SMALL = 64 * 2 ** 10;

/**
 * The files whose content snapshots do not copy: committed Git LFS files, and untracked data over a budget. A snapshot
 * still has their names and ids, and their content is read from the disk on demand.
 */
export class LargeFiles {
  private readonly paths: Set<string>;
  /** The files whose bytes the repository holds already, apart from uncommitted edits. */
  private readonly alreadyStored: Set<string>;
  private budget = BUDGET;

  constructor(
    private readonly git: PrivateGit,
    { tracked = [], filtered = [], lfs = [] }: Partial<BorrowedIndex> = {},
  ) {
    this.paths = new Set(lfs);
    this.alreadyStored = new Set(tracked);
    for (const path of filtered) this.alreadyStored.delete(path);
  }

  has(path: string): boolean {
    return this.paths.has(path);
  }

  /** Picks the large files among those that the first snapshot adds. Small folders get the budget first. */
  choose(paths: readonly string[]): void {
    const disk = new Disk(this.git.workTree);
    const files = paths
      .filter((path) => !this.alreadyStored.has(path) && !this.has(path) && disk.file(path)?.isFile())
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

  /** A file that changes later is new work, and is copied unless it alone is over the budget. */
  reconsider(changed: readonly string[], isUnlimited: (path: string) => boolean): void {
    const disk = new Disk(this.git.workTree);
    for (const path of changed) {
      if (disk.size(path) <= BUDGET) this.paths.delete(path);
      else if (isUnlimited(path)) this.paths.add(path);
    }
  }

  /** `store`, but into the private git directory, never the user's repository. */
  storeTemporarily(paths: readonly string[]): Promise<Map<string, string>> {
    return this.store(paths, { GIT_OBJECT_DIRECTORY: undefined });
  }

  /** Copies files from the disk to where snapshots store their other content. Returns their ids. */
  async store(paths: readonly string[], env?: NodeJS.ProcessEnv): Promise<Map<string, string>> {
    const disk = new Disk(this.git.workTree);
    const present = paths.filter((path) => disk.file(path)?.isFile());
    if (present.length === 0) return new Map();
    const input = present.map((path) => `${quotePath(path)}\n`).join('');
    const write = ['hash-object', '-w', '--no-filters', '--stdin-paths'];
    const ids = String(await this.git.runWithoutAlternate(write, { input, env })).split('\n');
    return new Map(present.map((path, at) => [path, ids[at] as string]));
  }
}

/** The files of `tree` whose content is not stored, each as a deletion. `complete` is a tree that lacks none. */
export async function findUnstored(git: Git, tree: string, complete?: string): Promise<FileChange[]> {
  if (complete) {
    const added = (await changesBetween(git, complete, tree)).flatMap(({ path, after }) =>
      after ? { path, before: after } : [],
    );
    const stored = await readSizes(
      git,
      added.map(({ before }) => before),
    );
    return added.filter(({ before }) => !stored.has(before));
  }
  const listing = await git(['rev-list', '--objects', '--missing=print', '--quiet', tree, '--']);
  const missing = new Set(String(listing).match(/\w+/g));
  if (missing.size === 0) return [];
  return [...(await readTree(git, tree))].flatMap(([path, before]) =>
    missing.has(objectId(before)) ? { path, before } : [],
  );
}
