import { isUtf8 } from 'node:buffer';
import { join } from 'node:path';
import { toError } from '../events/HarnessError';
import { isOwnOutput } from './isOwnOutput';
import { pathWithin } from './pathWithin';
import type { PrivateGit } from './PrivateGit';
import { filesIn, splitPatch } from './splitPatch';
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
const MISFIT =
  /does not (apply|exist)|already exists|conflicts|both a file and|wrong type|beyond a symbolic link/;
const ATTEMPTS = 3;

/** Where snapshots look, and what they know at the start. */
export interface SnapshotSource {
  /** Its index says which files there are. */
  git: PrivateGit;
  /** From the top of the work tree. */
  folder?: string;
  /** Absolute, real paths that no snapshot follows. */
  exclude?: readonly string[];
  /** The tree that the index holds. */
  tree?: string;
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
  private readonly turns = new Turns();
  private tree?: string;
  private lastDiff?: { key: string; patch: string };

  constructor({ git, folder = '', exclude = [], tree }: SnapshotSource) {
    [this.git, this.folder, this.tree] = [git, folder, tree];
    this.excluded = [git.gitDir, ...exclude]
      .flatMap((path) => pathWithin(git.workTree, path) ?? [])
      .map(latin1);
  }

  /** The id of a tree of the whole repository, in which the folder is as it is now. */
  take(): Promise<string> {
    return this.turns.take(async () => {
      for (let attempt = 1; ; attempt++) {
        try {
          await this.refresh(new Set());
          return (this.tree ??= (await this.git.run(['write-tree', '--missing-ok'])).toString().trim());
        } catch (error) {
          // An agent that is still at work can remove or shorten a file while git reads it.
          if (attempt === ATTEMPTS) throw error;
        }
      }
    });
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
  async merge(tree: string, patch: string): Promise<string | { conflicts: string[] }> {
    if (patch === '') return tree;
    const env = { GIT_INDEX_FILE: join(this.git.gitDir, 'merge-index') };
    await this.git.run(['read-tree', tree], { env });
    try {
      await this.git.run(['apply', '--cached', '--3way', '--whitespace=nowarn'], { env, input: patch });
    } catch (error) {
      const unmerged = await this.git.run(['ls-files', '-z', '--unmerged'], { env });
      const paths = [...unmerged.toString().matchAll(/\t([^\0]+)/g)].map(([, path = '']) => path);
      const { message } = toError(error);
      if (paths.length === 0 && !MISFIT.test(message)) throw error;
      const named = filesIn(patch).filter((path) => message.includes(path));
      return { conflicts: [...new Set(paths.length > 0 ? paths : named)] };
    }
    return (await this.git.run(['write-tree', '--missing-ok'], { env })).toString().trim();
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
    const patch = await this.git.run(args);
    if (isUtf8(patch)) return patch.toString();

    // Text in another encoding would not survive as a string, so those files go in binary form.
    const binary = await this.git.run(args, { config: { 'diff.default.binary': 'true' } });
    const binaries = splitPatch(binary.toString());
    return splitPatch(patch.toString('latin1'))
      .map(({ text }) => Buffer.from(text, 'latin1'))
      .map((bytes, i) => (isUtf8(bytes) ? bytes.toString() : binaries[i]?.text))
      .join('');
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
        entries.push(`100644 ${'1'.repeat(this.git.idLength)}\t${path}.harness-placeholder`);
        entered.add(path);
      }
    }
    await this.update(['--index-info'], entries);
    const top = latin1(this.git.workTree);
    const files = changed.filter((path) => !isOwnOutput(Buffer.from(`${top}/${path}`, 'latin1')));
    await this.update(['--add', '--remove', '--replace', '--stdin'], files);
    if (entered.size > known) await this.refresh(entered);
  }

  private async update(flags: string[], lines: string[]): Promise<void> {
    if (lines.length === 0) return;
    this.tree = undefined;
    const input = Buffer.from(`${lines.join('\0')}\0`, 'latin1');
    await this.git.run(['update-index', '-z', ...flags], { input });
  }
}

export function latin1(path: string): string {
  return Buffer.from(path).toString('latin1');
}

export function isUnder(folder: string, path: string): boolean {
  return folder === '' || `${path}/`.startsWith(`${folder}/`);
}
