import { isUtf8 } from 'node:buffer';
import { realpath } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { HarnessError, toError } from '../events/HarnessError';
import { borrowIndex } from './borrowIndex';
import { findRepository } from './findRepository';
import { isOwnOutput } from './isOwnOutput';
import { pathWithin } from './pathWithin';
import { PrivateGit } from './PrivateGit';
import { filesIn, splitPatch } from './splitPatch';

/** The user's settings that say which files there are, and which of them git has converted. */
const KEPT_SETTINGS = /^core\.(excludesfile|attributesfile|ignorecase|precomposeunicode)$/;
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

export interface SnapshotOptions {
  /** The snapshots go among the repository's own objects. */
  lasting?: boolean;
  /** Submodules count as plain folders. */
  withSubmodules?: boolean;
}

/**
 * Snapshots of the bytes in one folder of a repository, as git trees kept in a temporary directory.
 * Use it for one thing at a time. Paths from git are held in latin1, since a name may be any bytes.
 */
export class Snapshots {
  /** What the snapshots so far have had to leave out. */
  readonly omitted = new Set<'ignored files' | 'submodules'>();
  submodules: string[] = [];
  private excluded: string[] = [];
  private tree?: string;

  private constructor(
    private readonly git: PrivateGit,
    /** The folder, from the top of the repository. */
    private readonly folder: string,
    private readonly idLength: number,
  ) {}

  /** Fails with `GIT_FAILED` where git cannot see `dir`. `exclude` holds absolute paths. Call `close()` afterwards. */
  static async open(
    dir: string,
    exclude: readonly string[] = [],
    { lasting, withSubmodules }: SnapshotOptions = {},
  ): Promise<Snapshots> {
    const user = await findRepository(dir);
    const settings = Object.entries(user.config).filter(([key]) => KEPT_SETTINGS.test(key));
    const folder = pathWithin(user.top, await realpath(dir)) ?? '';
    const git = await PrivateGit.create(user.top, user.objectFormat, Object.fromEntries(settings));
    if (lasting) git.objects = join(user.commonDir, 'objects');
    try {
      const snapshots = new Snapshots(git, folder, user.objectFormat === 'sha256' ? 64 : 40);
      const submodules = (snapshots.submodules = await borrowIndex(user, git));
      if (withSubmodules) await snapshots.update(['--force-remove', '--stdin'], submodules);
      else if (submodules.some((path) => isUnder(latin1(folder), path))) snapshots.omitted.add('submodules');
      if (await snapshots.isIgnored()) throw new HarnessError('GIT_FAILED', 'git ignores that folder');

      const paths = await Promise.all([git.gitDir, join(dir, '.harness/runs'), ...exclude].map(resolveLinks));
      snapshots.excluded = paths.flatMap((path) => pathWithin(user.top, path) ?? []).map(latin1);
      return snapshots;
    } catch (error) {
      await git.remove();
      throw error;
    }
  }

  /** The id of a tree of the whole repository, in which the folder is as it is now. */
  async take(): Promise<string> {
    for (let attempt = 1; ; attempt++) {
      try {
        await this.refresh(new Set());
        return (this.tree ??= (await this.git.run(['write-tree', '--missing-ok'])).toString().trim());
      } catch (error) {
        // An agent that is still at work can remove or shorten a file while git reads it.
        if (attempt === ATTEMPTS) throw error;
      }
    }
  }

  /** The git patch between two snapshots, relative to the folder. A rename is a deletion and a new file. */
  async diff(from: string, to: string, folder = this.folder): Promise<string> {
    if (from === to) return '';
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

  /** Removes the snapshots. */
  close(): Promise<void> {
    return this.git.remove();
  }

  private async isIgnored(): Promise<boolean> {
    if (!this.folder) return false;
    return (await this.git.run(['check-ignore', '--', `./${this.folder}`], { tolerate: 1 })).length > 0;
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
      else if (state === 'D') entries.push(`0 ${'0'.repeat(this.idLength)}\t${path}`);
      else if (!path.endsWith('/')) changed.push(path);
      else if (!entered.has(path)) {
        // Git walks into a nested repository only if the index has a file there. The next pass drops this one.
        entries.push(`100644 ${'1'.repeat(this.idLength)}\t${path}.harness-placeholder`);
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

function latin1(path: string): string {
  return Buffer.from(path).toString('latin1');
}

function isUnder(folder: string, path: string): boolean {
  return folder === '' || `${path}/`.startsWith(`${folder}/`);
}

/** `realpath`, for a path that need not exist yet. */
function resolveLinks(path: string): Promise<string> {
  if (dirname(path) === path) return Promise.resolve(path);
  return realpath(path).catch(async () => join(await resolveLinks(dirname(path)), basename(path)));
}
