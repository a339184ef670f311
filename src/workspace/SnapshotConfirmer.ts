import { setImmediate } from 'node:timers/promises';
import { codeOf } from '../events/HarnessError';
import { Disk } from './Disk';
import { isOn } from './findRepository';
import { isUnder, readable } from './gitPaths';
import { isOwnOutput } from './isOwnOutput';
import { listFiles } from './listFiles';
import type { PrivateGit } from './PrivateGit';
import { snapshotMismatch } from './snapshotMismatch';
import { type Entries, isSubmodule, readTree, writeTree } from './trees';

/** Reading a file blocks, so other work gets a turn after this many. */
const FILES_AT_ONCE = 500;

/** What a snapshot must hold for one path. */
interface Expected {
  entry?: string;
  /** The file's stamp before it was read. A path that snapshots leave alone has none. */
  stamp?: string;
}

/**
 * Compares snapshots of a whole work tree with the files on disk: their names, modes and bytes. It reads
 * no index, since a spoiled one would vouch for itself. Paths are in latin1.
 */
export class SnapshotConfirmer {
  /** The last snapshot that was confirmed. Its files may leave the next only by being deleted, ignored or not. */
  private last?: Entries;
  private expected = new Map<string, Expected>();

  /** `checkedOut` holds the files that a checkout began with. Those count whenever they exist. */
  constructor(
    private readonly git: PrivateGit,
    private readonly excluded: readonly string[],
    private readonly checkedOut?: Entries,
  ) {
    this.last = checkedOut;
  }

  /** Gives the snapshot that `take` makes, or fails with `SNAPSHOT_MISMATCH`. */
  async confirm(take: () => Promise<string>): Promise<string> {
    for (let isSecondLook = false; ; isSecondLook = true) {
      const tree = await take();
      const snapshot = await readTree(this.git, tree);
      const before = this.expected;
      this.expected = await this.readDisk(snapshot, this.last ?? snapshot);
      const differing = [...this.expected].filter(([path, { entry }]) => entry !== snapshot.get(path));

      // Someone may be writing a file just now. Only one that lay still all through `take` proves git wrong.
      const disk = new Disk(this.git.workTree);
      const wrong = differing.flatMap(([path, { stamp }]) =>
        stamp === undefined || disk.stamp(path) === before.get(path)?.stamp ? path : [],
      );
      if (wrong.length > 0) throw snapshotMismatch(`Git's snapshot of ${this.git.workTree}`, wrong);
      if (differing.length > 0 && !isSecondLook) continue;
      this.last = snapshot;
      return tree;
    }
  }

  /** Files of the checkout that were deleted and have come back. Git does not report those that it ignores. */
  returnedFiles(): string[] {
    const { checkedOut, last } = this;
    if (!checkedOut || !last) return [];
    const [disk, isHeld] = [new Disk(this.git.workTree), this.finderIn(last)];
    return [...checkedOut.keys()].filter((path) => !last.has(path) && disk.file(path) && !isHeld(path));
  }

  /** A snapshot that is made from the disk alone, to save work when the index has failed. `since` is a sound one. */
  async snapshotOfDisk(since: string): Promise<string> {
    const [earlier, disk] = [await readTree(this.git, since), new Disk(this.git.workTree)];
    const entries = new Map<string, string>();
    for (const [path, { entry, stamp }] of await this.readDisk(earlier, earlier)) {
      const stats = stamp !== undefined && entry !== earlier.get(path) && disk.file(path);
      const input = stats && disk.content(path, stats);
      const id = input && (await this.git.runWithoutIndex(['hash-object', '-w', '--stdin'], { input }));
      if (entry) entries.set(path, id ? `${entry.slice(0, 6)} ${String(id).trim()}` : entry);
    }
    return writeTree(this.git, entries);
  }

  /** What `snapshot` must hold, for each path in it, in an earlier one, or on disk. */
  private async readDisk(snapshot: Entries, earlier: Entries): Promise<Map<string, Expected>> {
    const known = new Set([...snapshot.keys(), ...earlier.keys(), ...(this.checkedOut?.keys() ?? [])]);
    const disk = new Disk(this.git.workTree);
    const submodules = [...earlier].flatMap(([path, entry]) =>
      isSubmodule(entry) && (isSubmodule(snapshot.get(path)) || disk.isFolder(path)) ? path : [],
    );
    const leftAlone = [...this.excluded, ...submodules];
    const isFollowed = (path: string): boolean => !leftAlone.some((folder) => isUnder(folder, path));
    const others = await listFiles(this.git, (path) => !known.has(path) && isFollowed(path));

    const isHeld = this.finderIn(snapshot);
    const expected = new Map<string, Expected>();
    for (const path of [...known, ...others]) {
      if (expected.size % FILES_AT_ONCE === FILES_AT_ONCE - 1) await setImmediate();
      if (!snapshot.has(path) && isHeld(path)) continue;
      const found = isFollowed(path) ? await this.readFile(disk, path, snapshot.get(path)) : undefined;
      expected.set(path, found ?? { entry: earlier.get(path) });
    }
    return expected;
  }

  /** Gives nothing for a file that git leaves as it was: this run's own output, or one that may not be read. */
  private async readFile(disk: Disk, path: string, claimed?: string): Promise<Expected | undefined> {
    try {
      const stats = disk.file(path);
      const stamp = disk.stamp(path, stats);
      const known = this.expected.get(path);
      if (!stats) return { stamp };
      if (known?.stamp === stamp && known.entry === claimed) return known;
      if (isOwnOutput(disk.locate(path))) return undefined;
      return { stamp, entry: await disk.entry(path, stats, this.git.idLength === 64 ? 'sha256' : 'sha1') };
    } catch (error) {
      if (codeOf(error) === 'EACCES') return undefined;
      throw error;
    }
  }

  /** Tells whether a snapshot holds a path in any spelling that git takes for the same, as it does on macOS. */
  private finderIn(snapshot: Entries): (path: string) => boolean {
    if (!isOn(this.git.config['core.ignorecase'])) return (path) => snapshot.has(path);
    const fold = (path: string): string => readable(path).normalize().toLowerCase();
    let folded: Set<string> | undefined;
    return (path) => (folded ??= new Set([...snapshot.keys()].map(fold))).has(fold(path));
  }
}
