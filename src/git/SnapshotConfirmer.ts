import { posix } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { codeOf } from '../events/HarnessError';
import { Disk } from './Disk';
import { isOn } from './findRepository';
import { isUnder, locate, readable } from './gitPaths';
import { isOwnOutput } from './isOwnOutput';
import { listFiles } from './listFiles';
import type { PrivateGit } from './PrivateGit';
import { mismatchError } from './mismatchError';
import { MAX_CHANGES } from './sizeLimit';
import { type Entries, isSubmodule, readTree, writeTree } from './trees';

/** Reading a file blocks, so other work gets a turn after this many. */
const FILES_AT_ONCE = 500;

/** What a snapshot must hold for one path. */
interface Expected {
  entry?: string;
  /** The file's stamp before it was read. A path that snapshots leave alone has none. */
  stamp?: string;
}

/** What is known of a work tree before its first snapshot. Paths are in latin1. */
interface Start {
  /** Files and folders whose changes no snapshot follows. */
  excluded: readonly string[];
  /** The paths in the user's index. */
  tracked?: readonly string[];
  /** The files of a fresh checkout. Every snapshot must hold those that are on disk, ignored or not. */
  checkedOut?: Entries;
  /** Whether snapshots leave out this untracked file, though git does not ignore it. */
  isWithheld: (path: string) => boolean;
  /** Whether this file is absent only because a sparse checkout hides it. Snapshots keep it as it was. */
  isHidden: (path: string) => boolean;
}

/**
 * Compares snapshots of a whole work tree with the files on disk: their names, modes and bytes. It reads
 * no index, since a spoiled one would vouch for itself. Paths are in latin1.
 */
export class SnapshotConfirmer {
  /** The last snapshot that was confirmed. Its files may leave the next only by being deleted, ignored or not. */
  private last?: Entries;
  private expected = new Map<string, Expected>();

  constructor(
    private readonly git: PrivateGit,
    private readonly start: Start,
  ) {
    this.last = start.checkedOut;
  }

  /**
   * Gives the snapshot that `take` makes, or fails with `SNAPSHOT_MISMATCH`. A difference may only mean that
   * someone is writing the file, so `take` gets a second try, and is told which files to read again.
   */
  async confirm(take: (doubted: readonly string[]) => Promise<string>): Promise<string> {
    let doubted: string[] = [];
    for (let isSecondTry = false; ; isSecondTry = true) {
      const tree = await take(doubted);
      const snapshot = await readTree(this.git.runWithoutIndex, tree);
      const earlier = this.expected;
      this.expected = await this.readDisk(snapshot, this.last ?? snapshot);
      const differing = [...this.expected].filter(([path, { entry }]) => entry !== snapshot.get(path));

      const disk = new Disk(this.git.workTree);
      const isWrong = ([path, now]: [string, Expected]): boolean => {
        const before = earlier.get(path);
        if (now.stamp === undefined) return true;
        const isUnchanged = disk.stamp(path) === before?.stamp && now.entry === before.entry;
        // Other bytes alone may come from git's cache of file times, which the second try gets past.
        if (!isSecondTry) return isUnchanged && !(now.entry && snapshot.has(path));
        // However busy it is, a file of the user's that was there both times must not be merged as deleted.
        const isLost = before?.entry && now.entry && !snapshot.has(path) && this.start.checkedOut?.has(path);
        return isUnchanged || Boolean(isLost);
      };
      const wrong = differing.filter(isWrong).map(([path]) => path);
      const place = this.start.checkedOut ? 'the worktree' : this.git.workTree;
      if (wrong.length > 0) throw mismatchError(`Git's snapshot of ${place}`, wrong);
      if (differing.length === 0 || isSecondTry) {
        this.last = snapshot;
        return tree;
      }
      doubted = differing.flatMap(([path, { entry }]) => (entry ? path : []));
    }
  }

  /**
   * Files that were deleted and have come back: those of the checkout, and those that an unconfirmed snapshot
   * has `removed`. Git does not report the ones that it ignores.
   */
  returnedFiles(removed: Iterable<string>): string[] {
    const [{ checkedOut, excluded }, last, disk] = [this.start, this.last, new Disk(this.git.workTree)];
    const isHeld = last && this.isHeldBy(last);
    const ofCheckout = [...(checkedOut?.keys() ?? [])].filter((path) => !last?.has(path) && !isHeld?.(path));
    return [...ofCheckout, ...removed].filter((path) => !excluded.includes(path) && disk.file(path));
  }

  /** A snapshot that is made from the disk alone, to save work when the index has failed. `since` is a confirmed one. */
  async snapshotOfDisk(since: string): Promise<string> {
    const [earlier, disk] = [await readTree(this.git.runWithoutIndex, since), new Disk(this.git.workTree)];
    const entries = new Map<string, string>();
    for (const [path, { entry, stamp }] of await this.readDisk(earlier, earlier)) {
      const stats = stamp !== undefined && entry !== earlier.get(path) && disk.file(path);
      // No patch can hold such a file, and the rest of the work is still worth saving.
      if (stats && stats.size > MAX_CHANGES) {
        if (earlier.has(path)) entries.set(path, earlier.get(path) as string);
        continue;
      }
      const input = stats && disk.content(path, stats);
      const id = input && (await this.git.runWithoutIndex(['hash-object', '-w', '--stdin'], { input }));
      if (entry) entries.set(path, id ? `${entry.slice(0, 6)} ${String(id).trim()}` : entry);
    }
    return writeTree(this.git.runWithoutIndex, entries);
  }

  /** What `snapshot` must hold, for each path in it, in an earlier one, or on disk. */
  private async readDisk(snapshot: Entries, earlier: Entries): Promise<Map<string, Expected>> {
    const { excluded, tracked = [], checkedOut, isWithheld, isHidden } = this.start;
    const atStart = checkedOut?.keys() ?? (this.last ? [] : tracked);
    const known = new Set([...snapshot.keys(), ...earlier.keys(), ...atStart]);
    const disk = new Disk(this.git.workTree);
    const submodules = [...earlier].flatMap(([path, entry]) =>
      isSubmodule(entry) && (isSubmodule(snapshot.get(path)) || disk.isFolder(path)) ? path : [],
    );
    const leftAlone = [...excluded, ...submodules];
    const isFollowed = (path: string): boolean =>
      !isHidden(path) && !leftAlone.some((folder) => isUnder(folder, path));
    const others = await listFiles(
      this.git,
      (path) => !known.has(path) && isFollowed(path) && !isWithheld(path),
    );

    const isHeld = this.isHeldBy(snapshot);
    const expected = new Map<string, Expected>();
    for (const path of [...known, ...others]) {
      if (expected.size % FILES_AT_ONCE === FILES_AT_ONCE - 1) await setImmediate();
      if (!snapshot.has(path) && isHeld(path)) continue;
      const found = isFollowed(path) ? await this.readFile(disk, path, snapshot.get(path)) : undefined;
      // A file that is left alone still goes when a file or a link takes its folder's place.
      const isDisplaced = !found && !snapshot.has(path) && !disk.isFolder(posix.dirname(path));
      if (!isDisplaced) expected.set(path, found ?? { entry: earlier.get(path) });
    }
    return expected;
  }

  /** Gives nothing for a file that git leaves as it was: this run's own output, or one that may not be read. */
  private async readFile(disk: Disk, path: string, claimed?: string): Promise<Expected | undefined> {
    try {
      const stats = disk.file(path);
      const stamp = disk.stamp(path, stats);
      const before = this.expected.get(path);
      if (!stats) return { stamp };
      if (before?.stamp === stamp && before.entry === claimed) return before;
      if (isOwnOutput(locate(this.git.workTree, path))) return undefined;
      return { stamp, entry: await disk.entry(path, stats, this.git.idLength) };
    } catch (error) {
      if (codeOf(error) === 'EACCES') return undefined;
      throw error;
    }
  }

  /** Tells whether a snapshot holds a path in any spelling that git takes for the same, as it does on macOS. */
  private isHeldBy(snapshot: Entries): (path: string) => boolean {
    if (!isOn(this.git.config['core.ignorecase'])) return (path) => snapshot.has(path);
    const fold = (path: string): string => readable(path).normalize().toLowerCase();
    let folded: Set<string> | undefined;
    return (path) => (folded ??= new Set([...snapshot.keys()].map(fold))).has(fold(path));
  }
}
