import { isUtf8 } from 'node:buffer';
import { join, posix } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { codeOf } from '../events/HarnessError';
import { assertNoMismatch, MAX_PATCH_BYTES } from './assertions';
import { Disk, isOwnOutput } from './Disk';
import { allOrFirstError } from './git';
import { fromLatin1, isUnder, splitRecords, toFsPath } from './gitPaths';
import type { PrivateGit } from './PrivateGit';
import { filterIgnored, isEnabled } from './repository';
import type { SnapshotIndex } from './SnapshotIndex';
import { type Entries, isSubmodule, readTree, withId, writeTree } from './trees';

/** Reading a file blocks, so the event loop gets a turn after this many. */
const FILES_AT_ONCE = 500;

/** What a snapshot must hold for one path. */
interface Expected {
  entry?: string;
  /** The file's stamp before it was read. Absent for a path that snapshots do not follow. */
  stamp?: string;
}

/**
 * Compares the snapshots of an index with the files on disk: their names, modes and bytes. The comparison does not read
 * the index file, since a corrupt one would agree with its own snapshot. Paths are in latin1.
 */
export class SnapshotConfirmer {
  /** The last confirmed snapshot. Its files stay in the next one unless they are deleted, even if now ignored. */
  private last?: Entries;
  private confirmed?: { tree: string; at: number };
  private expected: ReadonlyMap<string, Expected>;

  constructor(
    private readonly git: PrivateGit,
    private readonly index: SnapshotIndex,
    previous?: SnapshotConfirmer,
  ) {
    this.expected = previous?.expected ?? new Map<string, Expected>();
    this.last = index.rules.checkedOut?.files;
  }

  /**
   * Takes a snapshot that matches the disk, or fails with `SNAPSHOT_MISMATCH`. A difference may only mean that someone
   * is writing the file, so the index gets a second try.
   */
  async take(quietSince = Infinity): Promise<string> {
    const { checkedOut } = this.index.rules;
    if (this.confirmed && this.confirmed.at > quietSince) return this.confirmed.tree;
    for (let isSecondTry = false; ; isSecondTry = true) {
      const at = performance.now();
      await this.index.add(this.findReappeared());
      const [tree, onDisk] = await allOrFirstError([
        this.index.writeTree(isSecondTry ? undefined : quietSince),
        listFolder(this.git, ''),
      ]);
      const snapshot = await readTree(this.git.runWithoutIndex, tree);
      const earlier = this.expected;
      this.expected = await this.readDisk(onDisk, snapshot, this.last ?? snapshot);
      const differing = [...this.expected].filter(([path, { entry }]) => entry !== snapshot.get(path));

      const disk = new Disk(this.git.workTree);
      const isWrong = ([path, now]: [string, Expected]): boolean => {
        const before = earlier.get(path);
        if (now.stamp === undefined) return true;
        const isUnchanged = disk.stamp(path) === before?.stamp && now.entry === before.entry;
        // Stale content can come from git's cache of file times, which the second try bypasses.
        if (!isSecondTry) return isUnchanged && !(now.entry && snapshot.has(path));
        // Even if it keeps changing, a checked-out file that existed on both tries must not be merged as deleted.
        const isLost = before?.entry && now.entry && !snapshot.has(path) && checkedOut?.files.has(path);
        return isUnchanged || Boolean(isLost);
      };
      const wrong = differing.filter(isWrong).map(([path]) => path);
      assertNoMismatch(`Git's snapshot of ${checkedOut ? 'the worktree' : this.git.workTree}`, wrong);
      if (differing.length === 0 || isSecondTry) {
        this.last = snapshot;
        this.confirmed = { tree, at };
        this.index.removed.clear();
        return tree;
      }
      await this.index.forgetStats(differing.flatMap(([path, { entry }]) => (entry ? path : [])));
    }
  }

  /** Takes a snapshot from the disk alone, to save work when the index is corrupt. `since` is a confirmed one. */
  async takeFromDisk(since: string): Promise<string> {
    const earlier = await readTree(this.git.runWithoutIndex, since);
    const disk = new Disk(this.git.workTree);
    const entries = new Map<string, string>();
    for (const [path, { entry, stamp }] of await this.readDisk(
      await listFolder(this.git, ''),
      earlier,
      earlier,
    )) {
      const stats = stamp !== undefined && entry !== earlier.get(path) && disk.file(path);
      // No patch can hold such a file, and the rest of the work is still worth saving.
      if (stats && stats.size > MAX_PATCH_BYTES) {
        if (earlier.has(path)) entries.set(path, earlier.get(path) as string);
        continue;
      }
      const input = stats && disk.content(path, stats);
      const id = input && (await this.git.runWithoutIndex(['hash-object', '-w', '--stdin'], { input }));
      if (entry) entries.set(path, id ? withId(entry, id) : entry);
    }
    return writeTree(this.git.runWithoutIndex, entries);
  }

  /** Finds deleted files that are back on disk. Git does not report such a file if it is ignored. */
  private findReappeared(): string[] {
    const { checkedOut, excluded } = this.index.rules;
    const disk = new Disk(this.git.workTree);
    const isHeld = this.last && this.pathMatcher(this.last);
    const absent = [...(checkedOut?.files.keys() ?? [])].filter((path) => !isHeld?.(path));
    return [...absent, ...this.index.removed].filter((path) => !excluded.includes(path) && disk.file(path));
  }

  /** What `snapshot` must hold, for each path in it, in an earlier one, or on disk. */
  private async readDisk(
    onDisk: readonly string[],
    snapshot: Entries,
    earlier: Entries,
  ): Promise<Map<string, Expected>> {
    const { excluded, tracked = [], checkedOut, ignored } = this.index.rules;
    const atStart = checkedOut?.files.keys() ?? (this.last ? [] : tracked);
    const known = new Set([...snapshot.keys(), ...earlier.keys(), ...atStart]);
    const disk = new Disk(this.git.workTree);
    const submodules = [...earlier].flatMap(([path, entry]) =>
      isSubmodule(entry) && (isSubmodule(snapshot.get(path)) || disk.isFolder(path)) ? path : [],
    );
    const unfollowed = [...excluded, ...submodules];
    const isFollowed = (path: string): boolean =>
      !this.index.hidden.has(path) && !unfollowed.some((folder) => isUnder(folder, path));
    const isNew = (path: string): boolean => !known.has(path) && isFollowed(path) && !ignored.withholds(path);
    const others = await selectFiles(this.git, onDisk, isNew);

    const isHeld = this.pathMatcher(snapshot);
    const expected = new Map<string, Expected>();
    for (const path of [...known, ...others]) {
      if (expected.size % FILES_AT_ONCE === FILES_AT_ONCE - 1) await setImmediate();
      if (!snapshot.has(path) && isHeld(path)) continue;
      const found = isFollowed(path)
        ? (this.findUnchanged(disk, path, snapshot.get(path)) ?? (await this.readFile(disk, path)))
        : undefined;
      // An unfollowed file still disappears when a file or a link replaces its folder.
      const isDisplaced = !found && !snapshot.has(path) && !disk.isFolder(posix.dirname(path));
      if (!isDisplaced) expected.set(path, found ?? { entry: earlier.get(path) });
    }
    return expected;
  }

  /** The last reading of a file, if the file has not been written since and the snapshot claims the same. */
  private findUnchanged(disk: Disk, path: string, claimed?: string): Expected | undefined {
    const before = this.expected.get(path);
    try {
      return claimed && before?.entry === claimed && before.stamp === disk.stamp(path) ? before : undefined;
    } catch {
      return undefined;
    }
  }

  /** Undefined for a file that git skips: this process's own output, or an unreadable file. */
  private async readFile(disk: Disk, path: string): Promise<Expected | undefined> {
    try {
      const stats = disk.file(path);
      const stamp = disk.stamp(path, stats);
      if (!stats) return { stamp };
      if (isOwnOutput(toFsPath(this.git.workTree, path))) return undefined;
      return { stamp, entry: await disk.entry(path, stats, this.git.idLength) };
    } catch (error) {
      if (codeOf(error) === 'EACCES') return undefined;
      throw error;
    }
  }

  /** Makes a test of whether a snapshot has a path. With `core.ignorecase`, as on macOS, any spelling counts. */
  private pathMatcher(snapshot: Entries): (path: string) => boolean {
    if (!isEnabled(this.git.config['core.ignorecase'])) return (path) => snapshot.has(path);
    const fold = (path: string): string => fromLatin1(path).normalize().toLowerCase();
    let folded: Set<string> | undefined;
    return (path) =>
      snapshot.has(path) || (folded ??= new Set([...snapshot.keys()].map(fold))).has(fold(path));
  }
}

/** What git does not ignore in a folder, found with no index. A nested repository is listed as a folder. */
async function listFolder(git: PrivateGit, folder: string): Promise<string[]> {
  const inFolder = git.withWorkTree(join(git.workTree, fromLatin1(folder)));
  const listing = await inFolder.runWithoutIndex(['ls-files', '-z', '--others', '--exclude-standard']);
  return splitRecords(listing).map((name) => folder + name);
}

/** The wanted files of a listing, and those of the wanted nested repositories in it. */
async function selectFiles(
  git: PrivateGit,
  listed: readonly string[],
  isWanted: (path: string) => boolean,
): Promise<string[]> {
  const paths = await walk(git, listed, isWanted);
  // The walk of a nested repository has not seen the ignore rules above it.
  const ignored = await filterIgnored(git.runWithoutIndex, paths, '--no-index');
  return paths.filter((path) => !ignored.has(path));
}

async function walk(
  git: PrivateGit,
  listed: readonly string[],
  isWanted: (path: string) => boolean,
): Promise<string[]> {
  const paths = listed.filter(isWanted);
  // Git can be started in a nested repository only if its name is valid UTF-8.
  let files = paths.filter((path) => !path.endsWith('/'));
  for (const nested of paths.filter((path) => path.endsWith('/') && isUtf8(Buffer.from(path, 'latin1'))))
    files = files.concat(await walk(git, await listFolder(git, nested), isWanted));
  return files;
}
