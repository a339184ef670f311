import { Disk } from './Disk';
import { type CheckedOut, findHidden, findMoved } from './explainDeletions';
import { isUnder, joinRecords, locate, splitRecords } from './gitPaths';
import type { IgnoredFiles } from './IgnoredFiles';
import { isOwnOutput } from './isOwnOutput';
import type { LargeFiles } from './LargeFiles';
import type { PrivateGit } from './PrivateGit';
import { refuseTooLarge } from './sizeLimit';

const STATUS = ['status', '--porcelain', '-z', '-uall', '--ignored=matching', '--ignore-submodules'];
const ADD = ['--add', '--remove', '--replace', '--stdin'];

/** Which files an index follows, and how. Paths are in latin1. */
interface Rules {
  /** From the top. Only this folder is followed. */
  folder: string;
  /** Only changes in this folder are held to the size limit. */
  limited: string;
  excluded: readonly string[];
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
  /** The first update of the user's own folder adds what was there before any work. */
  private isFirst: boolean;

  constructor(
    private readonly git: PrivateGit,
    private readonly rules: Rules,
  ) {
    this.tree = rules.checkedOut?.tree;
    this.isFirst = !rules.checkedOut;
  }

  /** Brings the index up to date, and gives its tree. When nothing has changed, that is one `git status`. */
  async writeTree(): Promise<string> {
    await this.refresh(new Set());
    this.isFirst = false;
    return (this.tree ??= await this.git.writeTree());
  }

  /** Enters these files as they are on disk, ignored or not. */
  async add(paths: readonly string[]): Promise<void> {
    const { large, limited } = this.rules;
    if (this.isFirst) large.choose(paths);
    else large.reconsider(paths, (path) => !isUnder(limited, path));
    const disk = new Disk(this.git.workTree);
    const isLarge = (path: string): boolean => large.has(path) && disk.file(path)?.isFile() === true;
    const copied = paths.filter((path) => !isLarge(path));
    if (!this.isFirst)
      refuseTooLarge(
        copied.filter((path) => isUnder(limited, path)),
        (path) => disk.size(path),
      );
    await this.update(ADD, copied);
    await this.update(['--info-only', ...ADD], paths.filter(isLarge));
  }

  remove(paths: readonly string[]): Promise<void> {
    const entries = paths.map((path) => `0 ${'0'.repeat(this.git.idLength)}\t${path}`);
    return this.update(['--index-info'], entries);
  }

  /** Makes git read these files again. It goes by their times, which a write to a memory-mapped file leaves alone. */
  async forgetStats(paths: readonly string[]): Promise<void> {
    if (paths.length === 0) return;
    // We never flag an entry as assume-unchanged or the like. One that is shows a spoiled index, and must stay to be found.
    const entries = splitRecords(await this.git.run(['ls-files', '-z', '-v']));
    const flagged = new Set(entries.flatMap((entry) => (entry.startsWith('H') ? [] : entry.slice(2))));
    await this.addPlaceholders(paths.filter((path) => !flagged.has(path)));
  }

  /** `entered` holds the nested repositories that git has been made to walk into. */
  private async refresh(entered: Set<string>): Promise<void> {
    const { ignored, checkedOut } = this.rules;
    const status = await this.status();
    ignored.see(status.ignored, status.untracked);
    if (checkedOut) this.hidden = new Set(await findHidden(this.git, status.missing));
    const deleted = status.missing.filter((path) => !this.hidden.has(path));
    const isWithheld = (path: string): boolean => ignored.withholds(path);
    const found = [...status.modified, ...status.untracked.filter((path) => !isWithheld(path))];
    const changed = found.filter(
      (path) => !path.endsWith('/') && !isOwnOutput(locate(this.git.workTree, path)),
    );
    const moved = checkedOut ? await findMoved(this.git, checkedOut, { deleted, changed }, isWithheld) : [];

    await this.remove(deleted);
    for (const path of deleted) this.removed.add(path);
    await this.add([...changed, ...moved]);
    const nested = found.filter((path) => path.endsWith('/') && !entered.has(path));
    if (nested.length === 0) return;
    // Git walks into a nested repository only if the index has a file there. The next pass drops this one.
    await this.addPlaceholders(nested.map((path) => `${path}.harness-placeholder`));
    await this.refresh(new Set([...entered, ...nested]));
  }

  private async status(): Promise<Record<'ignored' | 'untracked' | 'missing' | 'modified', string[]>> {
    const { folder, excluded } = this.rules;
    const listing = await this.git.run([...STATUS, '--', `:(literal)${folder || '.'}`]);
    const [ignored, untracked, missing, modified]: [string[], string[], string[], string[]] = [
      [],
      [],
      [],
      [],
    ];
    for (const [, state = '', path = ''] of `\0${listing.toString('latin1')}`.matchAll(
      /\0.([^ ]) ([^\0]+)/g,
    )) {
      if (excluded.some((one) => isUnder(one, path))) continue;
      const list = { '!': ignored, '?': untracked, D: missing }[state] ?? modified;
      list.push(path);
    }
    return { ignored, untracked, missing, modified };
  }

  /** Gives these paths entries that match no file. */
  private addPlaceholders(paths: readonly string[]): Promise<void> {
    const entries = paths.map((path) => `100644 ${'1'.repeat(this.git.idLength)}\t${path}`);
    return this.update(['--index-info'], entries);
  }

  private async update(flags: string[], lines: readonly string[]): Promise<void> {
    if (lines.length === 0) return;
    this.tree = undefined;
    await this.git.run(['update-index', '-z', ...flags], { input: joinRecords(lines) });
  }
}
