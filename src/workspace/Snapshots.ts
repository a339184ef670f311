import { isUtf8 } from 'node:buffer';
import { codeOf } from '../events/HarnessError';
import { isUnder, joinRecords, latin1, locate, splitRecords } from './gitPaths';
import { isOwnOutput } from './isOwnOutput';
import { mergeTree } from './mergeTree';
import { pathWithin } from './pathWithin';
import type { PrivateGit } from './PrivateGit';
import { SnapshotConfirmer } from './SnapshotConfirmer';
import { splitPatch } from './splitPatch';
import type { Entries } from './trees';
import { Turns } from './Turns';

const STATUS = ['status', '--porcelain', '-z', '-uall', '--ignored=matching', '--ignore-submodules'];
const DIFF = [
  'diff-tree',
  '-r',
  '--patch',
  '--binary',
  '--full-index',
  '--no-renames',
  '--ignore-submodules',
];
const ADD = ['--add', '--remove', '--replace', '--stdin'];
const ATTEMPTS = 3;

/** Where snapshots look, and what they know at the start. */
export interface SnapshotSource {
  /** Its index says which files there are. */
  git: PrivateGit;
  /** Follows only this folder, from the top, and takes git's word for it. No merge or commit may rest on that. */
  unconfirmedFolder?: string;
  /** Absolute, real paths that no snapshot follows. */
  exclude?: readonly string[];
  /** The paths in the user's index. The first snapshot must hold those on disk, ignored or not. */
  tracked?: readonly string[];
  /** For a fresh checkout: the tree that the index holds, and its files less any submodule. */
  checkedOut?: { tree: string; files: Entries };
}

/**
 * Snapshots of the bytes in one folder of a repository, as git trees. Paths from git are held in latin1,
 * since a name may be any bytes. Call `close()` afterwards.
 */
export class Snapshots {
  /** What the snapshots so far have had to leave out. */
  readonly omitted = new Set<'ignored files' | 'submodules'>();
  private readonly git: PrivateGit;
  private readonly folder: string;
  private readonly excluded: string[];
  private readonly confirmer: SnapshotConfirmer;
  private readonly isConfirmed: boolean;
  private readonly turns = new Turns();
  private tree?: string;
  private lastDiff?: { key: string; patch: string };

  constructor({ git, unconfirmedFolder, exclude = [], tracked, checkedOut }: SnapshotSource) {
    [this.git, this.folder, this.tree] = [git, unconfirmedFolder ?? '', checkedOut?.tree];
    this.excluded = [git.gitDir, ...exclude]
      .flatMap((path) => pathWithin(git.workTree, path) ?? [])
      .map(latin1);
    this.confirmer = new SnapshotConfirmer(git, {
      excluded: this.excluded,
      tracked,
      checkedOut: checkedOut?.files,
    });
    this.isConfirmed = unconfirmedFolder === undefined;
  }

  /** The id of a tree of the whole repository, in which the folder is as it is now. */
  take(): Promise<string> {
    return this.turns.take(async () => {
      for (let attempt = 1; ; attempt++) {
        try {
          return await (this.isConfirmed
            ? this.confirmer.confirm((doubted) => this.writeTree(doubted))
            : this.writeTree());
        } catch (error) {
          // An agent that is still at work can remove or shorten a file while git reads it.
          if (attempt === ATTEMPTS || codeOf(error) === 'SNAPSHOT_MISMATCH') throw error;
        }
      }
    });
  }

  /** A slow `take` that needs no index, to save the work done since a confirmed snapshot. */
  takeWithoutIndex(since: string): Promise<string> {
    return this.turns.take(() => this.confirmer.snapshotOfDisk(since));
  }

  /** Makes these submodules count as plain folders. */
  enter(submodules: string[]): Promise<void> {
    return this.update(['--force-remove', '--stdin'], submodules);
  }

  /** The git patch between two snapshots, relative to the folder. A rename is a deletion and a new file. */
  async diff(from: string, to: string, folder = this.folder): Promise<string> {
    if (from === to) return '';
    // A call's patch is often its whole task's too.
    const key = `${from} ${to} ${folder}`;
    const known =
      this.lastDiff?.key === key ? this.lastDiff : { key, patch: await this.patchOf(from, to, folder) };
    return (this.lastDiff = known).patch;
  }

  /** The tree that a three-way merge of a patch into `tree` gives, or the files that conflict. No file changes. */
  merge(tree: string, patch: string): Promise<string | { conflicts: string[] }> {
    return mergeTree(this.git, tree, patch);
  }

  /** A git pack of all that `tree` holds, less what the `known` trees hold. Any that are not here are passed over. */
  async pack(tree: string, known: readonly string[]): Promise<Buffer> {
    const found =
      known.length > 0 ? await this.git.run(['cat-file', '--batch-check'], { input: known.join('\n') }) : '';
    const without = [...String(found).matchAll(/^(\w+) tree /gm)].map(([, id]) => `^${id}\n`);
    return this.git.run(['pack-objects', '--revs', '--stdout', '--quiet'], {
      input: `${tree}\n${without.join('')}`,
    });
  }

  close(): Promise<void> {
    return this.turns.take(async () => this.git.remove());
  }

  private async patchOf(from: string, to: string, folder: string): Promise<string> {
    const args = [...DIFF, ...(folder ? [`--relative=${folder}/`] : []), from, to];
    const patch = await this.git.runWithoutIndex(args);
    if (isUtf8(patch)) return patch.toString();

    // Text in another encoding would not survive as a string, so those files go in binary form.
    const binary = await this.git.runWithoutIndex(args, { config: { 'diff.default.binary': 'true' } });
    const binaries = splitPatch(binary.toString());
    return splitPatch(patch.toString('latin1'))
      .map(({ text }) => Buffer.from(text, 'latin1'))
      .map((bytes, i) => (isUtf8(bytes) ? bytes.toString() : binaries[i]?.text))
      .join('');
  }

  private async writeTree(doubted: readonly string[] = []): Promise<string> {
    await this.forgetStats(doubted);
    await this.update(ADD, this.confirmer.returnedFiles());
    await this.refresh(new Set());
    return (this.tree ??= (await this.git.run(['write-tree', '--missing-ok'])).toString().trim());
  }

  /** Makes git read these files again. It goes by their times, which a write to a memory-mapped file leaves alone. */
  private async forgetStats(paths: readonly string[]): Promise<void> {
    if (paths.length === 0) return;
    // We never flag an entry as assume-unchanged or the like. One that is shows a spoiled index, and must stay to be found.
    const entries = splitRecords(await this.git.run(['ls-files', '-z', '-v']));
    const flagged = new Set(entries.flatMap((entry) => (entry.startsWith('H') ? [] : entry.slice(2))));
    const placeholders = paths.filter((path) => !flagged.has(path)).map((path) => this.placeholder(path));
    await this.update(['--index-info'], placeholders);
  }

  /** An index entry that matches no file. */
  private placeholder(path: string): string {
    return `100644 ${'1'.repeat(this.git.idLength)}\t${path}`;
  }

  /** Brings the private index up to date. When nothing has changed, that is one `git status`. */
  private async refresh(entered: Set<string>): Promise<void> {
    const status = await this.git.run([...STATUS, '--', `:(literal)${this.folder || '.'}`]);
    const changed: string[] = [];
    const entries: string[] = [];
    const known = entered.size;

    for (const [, state, path = ''] of `\0${status.toString('latin1')}`.matchAll(/\0.([^ ]) ([^\0]+)/g)) {
      if (this.excluded.some((excluded) => isUnder(excluded, path))) continue;
      if (state === '!') this.omitted.add('ignored files');
      else if (state === 'D') entries.push(`0 ${'0'.repeat(this.git.idLength)}\t${path}`);
      else if (!path.endsWith('/')) changed.push(path);
      else if (!entered.has(path)) {
        // Git walks into a nested repository only if the index has a file there. The next pass drops this one.
        entries.push(this.placeholder(`${path}.harness-placeholder`));
        entered.add(path);
      }
    }
    await this.update(['--index-info'], entries);
    const files = changed.filter((path) => !isOwnOutput(locate(this.git.workTree, path)));
    await this.update(ADD, files);
    if (entered.size > known) await this.refresh(entered);
  }

  private async update(flags: string[], lines: string[]): Promise<void> {
    if (lines.length === 0) return;
    this.tree = undefined;
    await this.git.run(['update-index', '-z', ...flags], { input: joinRecords(lines) });
  }
}
