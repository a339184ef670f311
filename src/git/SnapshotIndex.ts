import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { assertWithinSizeLimit } from './assertions';
import { Disk, isOwnOutput } from './Disk';
import { isUnder, joinRecords, splitRecords, toFsPath } from './gitPaths';
import type { IgnoredFiles } from './IgnoredFiles';
import type { LargeFiles } from './LargeFiles';
import type { PrivateGit } from './PrivateGit';
import { listSparsePaths } from './repository';
import { type Entries, formatIndexInfo, objectId, readSizes } from './trees';

const STATUS = ['status', '--porcelain', '-z', '-uall', '--ignored=matching', '--ignore-submodules'];
const ADD = ['--add', '--remove', '--replace', '--stdin'];

type Status = Record<'ignored' | 'untracked' | 'missing' | 'modified', string[]>;

/** A fresh checkout. Paths are in latin1. */
export interface CheckedOut {
  tree: string;
  /** The tree's files, without submodules. Every snapshot must hold those that are on disk, ignored or not. */
  files: Entries;
  /** A time, by the disk's clock, at which the checkout held exactly those files. */
  filledAt: number;
}

/** Which files snapshots follow, and how. Paths are in latin1. */
interface Rules {
  /** The only folder that is followed, from the top. */
  folder: string;
  /** The folder in which the size limit applies. */
  limitedFolder: string;
  /** Files and folders whose changes no snapshot follows. */
  excluded: string[];
  /** The paths in the user's index. The first snapshot must hold those that are on disk, ignored or not. */
  tracked?: readonly string[];
  ignored: IgnoredFiles;
  large: LargeFiles;
  checkedOut?: CheckedOut;
}

/** The private index from which snapshots are made. One caller at a time may use it. Paths are in latin1. */
export class SnapshotIndex {
  /** The files of a checkout that a sparse checkout hid at the last update. They stay in the index. */
  hidden = new Set<string>();
  /** The files that left the index because they were deleted. */
  readonly removed = new Set<string>();
  private tree?: string;
  private refreshedAt = -Infinity;
  /** Whether the next update is the first of the user's own folder, and so adds only preexisting files. */
  private isFirst: boolean;

  constructor(
    private readonly git: PrivateGit,
    readonly rules: Rules,
  ) {
    this.tree = rules.checkedOut?.tree;
    this.isFirst = !rules.checkedOut;
  }

  /**
   * Updates the index, unless that was done after `quietSince`, and returns its tree. When nothing has changed, an
   * update costs one `git status`.
   */
  async writeTree(quietSince = Infinity): Promise<string> {
    if (this.refreshedAt <= quietSince) {
      const now = performance.now();
      await this.refresh(new Set());
      this.refreshedAt = now;
    }
    this.isFirst = false;
    return (this.tree ??= await this.git.writeTree());
  }

  /** Adds these files as they are on disk, ignored or not. */
  async add(paths: readonly string[]): Promise<void> {
    const { large, limitedFolder } = this.rules;
    if (this.isFirst) large.choose(paths);
    else large.reconsider(paths, (path) => !isUnder(limitedFolder, path));
    const disk = new Disk(this.git.workTree);
    const isLarge = (path: string): boolean => large.has(path) && disk.file(path)?.isFile() === true;
    const copied = paths.filter((path) => !isLarge(path));
    const limitedPaths = copied.filter((path) => isUnder(limitedFolder, path));
    if (!this.isFirst) assertWithinSizeLimit(limitedPaths, (path) => disk.size(path));
    await this.update(ADD, joinRecords(copied));
    await this.update(['--info-only', ...ADD], joinRecords(paths.filter(isLarge)));
  }

  remove(paths: readonly string[]): Promise<void> {
    return this.setEntries(paths, undefined);
  }

  /** Makes git reread these files. Git trusts file times, which a write to a memory-mapped file does not change. */
  async forgetStats(paths: readonly string[]): Promise<void> {
    if (paths.length === 0) return;
    // We never set flags such as assume-unchanged. A flag means a corrupt index, so leave it for the confirmer.
    const entries = splitRecords(await this.git.run(['ls-files', '-z', '-v']));
    const flagged = new Set(entries.flatMap((entry) => (entry.startsWith('H') ? [] : entry.slice(2))));
    await this.addPlaceholders(paths.filter((path) => !flagged.has(path)));
  }

  /** `entered` holds the nested repositories that git has been made to walk into. */
  private async refresh(entered: Set<string>): Promise<void> {
    const { ignored, checkedOut } = this.rules;
    const status = await this.status();
    ignored.update(status.ignored, status.untracked);
    if (checkedOut) this.hidden = new Set(await findHidden(this.git, status.missing));
    const deleted = status.missing.filter((path) => !this.hidden.has(path));
    const isWithheld = (path: string): boolean => ignored.withholds(path);
    const found = [...status.modified, ...status.untracked.filter((path) => !isWithheld(path))];
    const changed = found.filter(
      (path) => !path.endsWith('/') && !isOwnOutput(toFsPath(this.git.workTree, path)),
    );
    const moved = checkedOut ? await findMoved(this.git, checkedOut, { deleted, changed }, isWithheld) : [];

    await this.remove(deleted);
    for (const path of deleted) this.removed.add(path);
    await this.add([...changed, ...moved]);
    const nested = found.filter((path) => path.endsWith('/') && !entered.has(path));
    if (nested.length === 0) return;
    // Git enters a nested repository only if the index has a file there. The next pass drops the placeholder.
    await this.addPlaceholders(nested.map((path) => `${path}.harness-placeholder`));
    await this.refresh(new Set([...entered, ...nested]));
  }

  private async status(): Promise<Status> {
    const { folder, excluded } = this.rules;
    const listing = await this.git.run([...STATUS, '--', `:(literal)${folder || '.'}`]);
    const found: Status = { ignored: [], untracked: [], missing: [], modified: [] };
    const records = `\0${listing.toString('latin1')}`.matchAll(/\0.([^ ]) ([^\0]+)/g);
    for (const [, state = '', path = ''] of records) {
      if (excluded.some((one) => isUnder(one, path))) continue;
      const list = { '!': found.ignored, '?': found.untracked, D: found.missing }[state] ?? found.modified;
      list.push(path);
    }
    return found;
  }

  /** Gives these paths entries that match no file. */
  private addPlaceholders(paths: readonly string[]): Promise<void> {
    return this.setEntries(paths, `100644 ${'1'.repeat(this.git.idLength)}`);
  }

  private setEntries(paths: readonly string[], after: string | undefined): Promise<void> {
    const changes = paths.map((path) => ({ path, after }));
    return this.update(['--index-info'], formatIndexInfo(changes, this.git.idLength));
  }

  private async update(flags: string[], input: Buffer): Promise<void> {
    if (input.length === 0) return;
    this.tree = undefined;
    await this.git.run(['update-index', '-z', ...flags], { input });
  }
}

/** The missing files that a sparse checkout by the agent hides. To merge them as deletions would lose them. */
async function findHidden(git: PrivateGit, missing: readonly string[]): Promise<string[]> {
  const gitDir = join(git.workTree, '.git');
  if (missing.length === 0 || !existsSync(join(gitDir, 'info/sparse-checkout'))) return [];
  // The agent may have committed, so its index can name trees that only its own repository has.
  const env = { GIT_INDEX_FILE: join(gitDir, 'index'), GIT_OBJECT_DIRECTORY: join(gitDir, 'objects') };
  const hidden = await listSparsePaths((args) => git.run(args, { env }));
  return missing.filter((path) => hidden.has(path));
}

/**
 * Finds the ignored files that deleted ones were moved to, since merging only the deletion would lose them. Such a file
 * is as old as the checkout, or has the content of a deleted file that no `changed` file has.
 */
async function findMoved(
  git: PrivateGit,
  { files, filledAt }: CheckedOut,
  { deleted, changed }: Record<'deleted' | 'changed', readonly string[]>,
  isWithheld: (path: string) => boolean,
): Promise<string[]> {
  const entries = deleted.flatMap((path) => files.get(path) ?? []);
  if (entries.length === 0) return [];
  const listing = await git.run(['ls-files', '-z', '--others', '--ignored', '--exclude-standard']);
  const ignored = splitRecords(listing).filter((path) => !isWithheld(path));
  if (ignored.length === 0) return [];

  const disk = new Disk(git.workTree);
  // A file system that keeps no birth time reports zero.
  const isOld = (path: string, born = disk.file(path)?.birthtimeMs): boolean => !!born && born <= filledAt;
  const moved = new Set(ignored.filter((path) => isOld(path)));
  const sizes = new Set((await readSizes(git.runWithoutIndex, entries)).values());
  const unmatchedIds = new Set(entries.map(objectId));
  const seen = new Set([...changed, ...moved]);
  for (const path of new Set([...seen, ...ignored])) {
    const stats = disk.file(path);
    const entry = stats?.size && sizes.has(stats.size) && (await disk.entry(path, stats, git.idLength));
    if (entry && unmatchedIds.delete(objectId(entry)) && !seen.has(path)) moved.add(path);
  }
  return [...moved];
}
