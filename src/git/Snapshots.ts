import { Mutex } from 'async-mutex';
import { codeOf } from '../events/HarnessError';
import { pathWithin } from '../process/paths';
import type { BorrowedIndex } from './borrowIndex';
import { Disk } from './Disk';
import type { CheckedOut } from './explainDeletions';
import { latin1 } from './gitPaths';
import { IgnoredFiles } from './IgnoredFiles';
import { LargeFiles, unstoredIn } from './LargeFiles';
import { makePatch } from './makePatch';
import { editTree } from './mergeChanges';
import { mergeTree } from './mergeTree';
import type { PrivateGit } from './PrivateGit';
import { SnapshotConfirmer } from './SnapshotConfirmer';
import { SnapshotIndex } from './SnapshotIndex';
import { splitPatch } from './splitPatch';
import { withId } from './trees';

const ATTEMPTS = 3;

/** Where snapshots look, and what they know at the start. */
export interface SnapshotSource {
  /** Its index says which files there are. */
  git: PrivateGit;
  /** Follows only this folder, from the top, and takes git's word for it. No merge or commit may rest on that. */
  unconfirmedFolder?: string;
  /** From the top. Only changes in this folder are held to the size limit. */
  folder?: string;
  /** Absolute, real paths that no snapshot follows. */
  exclude?: readonly string[];
  /** The user's index. The first snapshot must hold those of its files that are on disk, ignored or not. */
  borrowed?: BorrowedIndex;
  /** For a fresh checkout, whose tree the index holds. */
  checkedOut?: CheckedOut;
}

export interface TakeOptions {
  /** `false` takes git's word for it, which is faster. No merge or commit may rest on such a snapshot. */
  isConfirmed?: boolean;
  /**
   * Whether the files that git ignores now are the user's, and so stay out of all later snapshots. In a checkout,
   * and in the middle of a task, they can be the work's own.
   */
  protectsIgnored?: boolean;
}

/**
 * Snapshots of the bytes in one folder of a repository, as git trees. Paths from git are held in latin1,
 * since a name may be any bytes. Call `close()` afterwards.
 */
export class Snapshots {
  /** What the snapshots so far have had to leave out. */
  readonly omitted = new Set<'ignored files' | 'submodules'>();
  readonly git: PrivateGit;
  readonly ignored: IgnoredFiles;
  private readonly folder: string;
  private readonly excluded: string[];
  private readonly large: LargeFiles;
  private readonly index: SnapshotIndex;
  private readonly confirmer: SnapshotConfirmer;
  private readonly defaults: Required<TakeOptions>;
  private readonly turns = new Mutex();
  private lastDiff?: { key: string; patch: string };

  constructor({ git, unconfirmedFolder, folder = '', exclude = [], borrowed, checkedOut }: SnapshotSource) {
    const excluded = [git.gitDir, ...exclude]
      .flatMap((path) => pathWithin(git.workTree, path) ?? [])
      .map(latin1);
    this.excluded = excluded;
    const [ignored, large] = [new IgnoredFiles(git.workTree), new LargeFiles(git, borrowed)];
    [this.git, this.folder, this.ignored, this.large] = [git, unconfirmedFolder ?? '', ignored, large];
    this.index = new SnapshotIndex(git, {
      folder: this.folder,
      limited: latin1(folder),
      excluded,
      ignored,
      large,
      checkedOut,
    });
    this.confirmer = new SnapshotConfirmer(git, {
      excluded,
      tracked: borrowed?.tracked,
      checkedOut: checkedOut?.files,
      isWithheld: (path) => ignored.withholds(path),
      isHidden: (path) => this.index.hidden.has(path),
    });
    this.defaults = { isConfirmed: unconfirmedFolder === undefined, protectsIgnored: !checkedOut };
  }

  /** The id of a tree of the whole repository, in which the folder is as it is now. */
  take(options?: TakeOptions): Promise<string> {
    const { isConfirmed, protectsIgnored } = { ...this.defaults, ...options };
    return this.turns.runExclusive(async () => {
      for (let attempt = 1; ; attempt++) {
        try {
          const tree = await (isConfirmed ? this.confirmedTree() : this.index.writeTree());
          if (this.ignored.ignored.length > 0) this.omitted.add('ignored files');
          if (protectsIgnored) this.ignored.protect();
          return tree;
        } catch (error) {
          // An agent that is still at work can remove or shorten a file while git reads it.
          const isFinal = ['SNAPSHOT_MISMATCH', 'CHANGES_TOO_LARGE'].includes(codeOf(error) ?? '');
          if (attempt === ATTEMPTS || isFinal) throw error;
        }
      }
    });
  }

  /** A slow `take` that needs no index, to save the work done since a confirmed snapshot. */
  takeWithoutIndex(since: string): Promise<string> {
    return this.turns.runExclusive(() => this.confirmer.snapshotOfDisk(since));
  }

  /** From here on, snapshots take no notice of the file at this path from the top, even if it is moved. */
  exclude(path: string): void {
    this.excluded.push(latin1(path));
    this.ignored.protectFile(latin1(path));
  }

  /** Makes these submodules count as plain folders. */
  enter(submodules: string[]): Promise<void> {
    return this.index.remove(submodules);
  }

  /** Makes snapshots hold those of these files that are on disk, even if git ignores them. */
  follow(paths: readonly string[]): Promise<void> {
    const disk = new Disk(this.git.workTree);
    return this.turns.runExclusive(() => this.index.add(paths.filter((path) => disk.file(path))));
  }

  /** The git patch between two snapshots, relative to the folder. A rename is a deletion and a new file. */
  async diff(from: string, to: string, folder = this.folder): Promise<string> {
    if (from === to) return '';
    // A call's patch is often its whole task's too.
    const key = `${from} ${to} ${folder}`;
    const known =
      this.lastDiff?.key === key
        ? this.lastDiff
        : { key, patch: await makePatch(this.git, this.large, { from, to, folder }) };
    return (this.lastDiff = known).patch;
  }

  /** The tree that a three-way merge of a patch into `tree` gives, or the files that conflict. No file changes. */
  async merge(tree: string, patch: string): Promise<string | { conflicts: string[] }> {
    // The merge reads the large files that it changes, and undoing it needs them after they are overwritten.
    await this.large.store(splitPatch(patch).flatMap(({ path }) => (this.large.has(path) ? path : [])));
    return mergeTree(this.git, tree, patch);
  }

  /** Makes the content of a snapshot's large files readable. The tree that it gives has them as they are now. */
  async withLargeFiles(tree: string): Promise<string> {
    const unstored = await unstoredIn(this.git.runWithoutIndex, tree);
    const ids = await this.large.lend(unstored.map(({ path }) => path));
    const changed = unstored
      .map(({ path, before = '' }) => ({
        path,
        before,
        after: ids.has(path) ? withId(before, ids.get(path) as string) : undefined,
      }))
      .filter(({ before, after }) => before !== after);
    return editTree(this.git, tree, changed);
  }

  /** A git pack of all that `tree` holds, less what the `known` trees hold. Any that are not here are passed over. */
  async pack(tree: string, known: readonly string[]): Promise<Buffer> {
    const found =
      known.length > 0 ? await this.git.run(['cat-file', '--batch-check'], { input: known.join('\n') }) : '';
    const without = [...String(found).matchAll(/^(\w+) tree /gm)].map(([, id]) => `^${id}\n`);
    return this.git.run(['pack-objects', '--revs', '--stdout', '--quiet'], {
      input: `${await this.withLargeFiles(tree)}\n${without.join('')}`,
    });
  }

  close(): Promise<void> {
    return this.turns.runExclusive(async () => this.git.remove());
  }

  private async confirmedTree(): Promise<string> {
    const tree = await this.confirmer.confirm(async (doubted) => {
      await this.index.forgetStats(doubted);
      await this.index.add(this.confirmer.returnedFiles(this.index.removed));
      return this.index.writeTree();
    });
    this.index.removed.clear();
    return tree;
  }
}
