import { Mutex } from 'async-mutex';
import { codeOf } from '../events/HarnessError';
import { pathWithin } from '../process/paths';
import { applyPatch } from './applyPatch';
import type { BorrowedIndex } from './borrowIndex';
import { Disk } from './Disk';
import { isUnder, toLatin1 } from './gitPaths';
import { IgnoredFiles } from './IgnoredFiles';
import { findUnstored, LargeFiles } from './LargeFiles';
import { makePatch } from './makePatch';
import { mergePatch } from './merge';
import { findObjects } from './objects';
import type { PrivateGit } from './PrivateGit';
import { SnapshotConfirmer } from './SnapshotConfirmer';
import { type CheckedOut, SnapshotIndex } from './SnapshotIndex';
import { createdPaths, splitPatch } from './splitPatch';
import { editTree, type FileChange, withId } from './trees';

const ATTEMPTS = 3;

interface SnapshotsOptions {
  git: PrivateGit;
  /** The folder in which the size limit applies, from the top. */
  folder?: string;
  /** Follows only `folder`, and does not confirm snapshots against the disk. No merge or commit may use them. */
  isFolderOnly?: boolean;
  /** Absolute, real paths that no snapshot follows. */
  exclude?: readonly string[];
  borrowed?: BorrowedIndex;
  /** For a fresh checkout, whose tree the index holds. */
  checkedOut?: CheckedOut;
  /** Earlier snapshots of the same work tree. Files that have not changed since need not be read again. */
  previous?: Snapshots;
}

export interface TakeOptions {
  /** `false` skips the comparison with the disk, which is faster. No merge or commit may use such a snapshot. */
  isConfirmed?: boolean;
  /** Keeps the files that git ignores now out of all later snapshots. Off while an agent may have created them. */
  protectsIgnored?: boolean;
  /**
   * A time by `performance.now()`, since which the caller has run nothing that could change a file. A snapshot that
   * was taken after it is used again.
   */
  quietSince?: number;
}

/** Takes snapshots of a work tree, as git trees. Call `close()` afterwards. */
export class Snapshots {
  /** What the snapshots so far have had to leave out. */
  readonly omitted = new Set<'ignored files' | 'submodules'>();
  readonly git: PrivateGit;
  readonly ignored: IgnoredFiles;
  private readonly large: LargeFiles;
  private readonly index: SnapshotIndex;
  private readonly confirmer: SnapshotConfirmer;
  private readonly defaults: TakeOptions;
  private readonly lock = new Mutex();
  /** The last tree whose content was all readable. */
  private lastComplete?: string;
  private lastDiff?: { key: string; patch: string };

  constructor({
    git,
    folder = '',
    isFolderOnly,
    exclude = [],
    borrowed,
    checkedOut,
    previous,
  }: SnapshotsOptions) {
    this.git = git;
    this.ignored = new IgnoredFiles(git.workTree);
    this.large = new LargeFiles(git, borrowed);
    this.index = new SnapshotIndex(git, {
      folder: isFolderOnly ? folder : '',
      limitedFolder: toLatin1(folder),
      excluded: [git.gitDir, ...exclude]
        .flatMap((path) => pathWithin(git.workTree, path) ?? [])
        .map(toLatin1),
      tracked: borrowed?.tracked,
      ignored: this.ignored,
      large: this.large,
      checkedOut,
    });
    this.lastComplete = checkedOut?.tree;
    this.confirmer = new SnapshotConfirmer(git, this.index, previous?.confirmer);
    this.defaults = { isConfirmed: !isFolderOnly, protectsIgnored: !checkedOut };
  }

  /** The id of a tree of the whole repository, in which the folder is as it is now. */
  take(options?: TakeOptions): Promise<string> {
    const { isConfirmed, protectsIgnored, quietSince } = { ...this.defaults, ...options };
    return this.lock.runExclusive(async () => {
      for (let attempt = 1; ; attempt++) {
        try {
          const since = attempt === 1 ? quietSince : undefined;
          const tree = await (isConfirmed ? this.confirmer.take(since) : this.index.writeTree(since));
          if (this.ignored.current.length > 0) this.omitted.add('ignored files');
          if (protectsIgnored) this.ignored.protect();
          return tree;
        } catch (error) {
          // A running agent can remove or truncate a file while git reads it.
          const isFinal = ['SNAPSHOT_MISMATCH', 'CHANGES_TOO_LARGE'].includes(codeOf(error) ?? '');
          if (attempt === ATTEMPTS || isFinal) throw error;
        }
      }
    });
  }

  /** A slow `take` that needs no index, to save the work done since a confirmed snapshot. */
  takeWithoutIndex(since: string): Promise<string> {
    return this.lock.runExclusive(() => this.confirmer.takeFromDisk(since));
  }

  /** Leaves a file out of all later snapshots, even if it is moved. `path` is from the top. */
  exclude(path: string): void {
    this.index.rules.excluded.push(toLatin1(path));
    this.ignored.protectFile(toLatin1(path));
  }

  /** Whether snapshots leave out the changes of this latin1 path, or of something in that folder. */
  excludes(path: string): boolean {
    return this.index.rules.excluded.some((one) => isUnder(path.replace(/\/$/, ''), one));
  }

  /** Makes these submodules count as plain folders. */
  flattenSubmodules(submodules: string[]): Promise<void> {
    return this.index.remove(submodules);
  }

  /** Adds these files to snapshots if they exist, even if git ignores them. */
  follow(paths: readonly string[]): Promise<void> {
    const disk = new Disk(this.git.workTree);
    return this.lock.runExclusive(() => this.index.add(paths.filter((path) => disk.file(path))));
  }

  /** Applies a patch at the top of the work tree. Later snapshots hold its new files, even those that git ignores. */
  async apply(patch: string): Promise<void> {
    await applyPatch(this.git.workTree, patch);
    await this.follow(createdPaths(patch));
  }

  /** The git patch between two snapshots, relative to the folder. A rename is a deletion and a new file. */
  async diff(from: string, to: string, folder = this.index.rules.folder): Promise<string> {
    if (from === to) return '';
    // The same patch is often asked for twice in a row.
    const key = `${from} ${to} ${folder}`;
    if (this.lastDiff?.key === key) return this.lastDiff.patch;
    const patch = await makePatch(this.git, this.large, { from, to, folder });
    this.lastDiff = { key, patch };
    return patch;
  }

  /** The tree that a three-way merge of a patch into `tree` gives, or the files that conflict. No file changes. */
  async merge(tree: string, patch: string): Promise<string | { conflicts: string[] }> {
    // The merge reads the large files that it changes, and undoing it needs them after they are overwritten.
    await this.large.store(splitPatch(patch).flatMap(({ path }) => (this.large.has(path) ? path : [])));
    return mergePatch(this.git, tree, patch);
  }

  /** Makes a snapshot's large files readable to git. In the tree that it returns, they are as on disk now. */
  async withLargeFiles(tree: string): Promise<string> {
    const find = (complete?: string): Promise<FileChange[]> =>
      findUnstored(this.git.runWithoutIndex, tree, complete);
    // `git gc` may have removed the last tree.
    const unstored = await find(this.lastComplete).catch(() => find());
    const ids = await this.large.storeTemporarily(unstored.map(({ path }) => path));
    const changed = unstored.flatMap(({ path, before = '' }) => {
      const id = ids.get(path);
      const after = id && withId(before, id);
      return after === before ? [] : { path, before, after };
    });
    return (this.lastComplete = await editTree(this.git, tree, changed));
  }

  /** Packs the objects of `tree`, except those of the `known` trees. Skips any known tree that is not stored. */
  async pack(tree: string, known: readonly string[]): Promise<Buffer> {
    const found = await findObjects(this.git.runWithoutIndex, known);
    const without = found.flatMap((object) => (object?.type === 'tree' ? `^${object.id}\n` : []));
    return this.git.run(['pack-objects', '--revs', '--stdout', '--quiet'], {
      input: `${await this.withLargeFiles(tree)}\n${without.join('')}`,
    });
  }

  close(): Promise<void> {
    return this.lock.runExclusive(async () => this.git.remove());
  }
}
