import {
  appendFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { HarnessError, toError } from '../events/HarnessError';
import { copyIndex } from '../git/borrowIndex';
import { allOrFirstError } from '../git/git';
import { fromLatin1, toLatin1 } from '../git/gitPaths';
import { PrivateGit } from '../git/PrivateGit';
import { declaredSubmodules, type Repository } from '../git/repository';
import { Snapshots, type TakeOptions } from '../git/Snapshots';
import { limitToFilesOf, splitPatch } from '../git/splitPatch';
import { type Entries, isSubmodule, readTree } from '../git/trees';
import { isFolder, pathWithin, tempPrefix } from '../process/paths';
import { runUnrecorded } from './runShell';

const IDENTITY = '[user]\n  name = Open Harness\n  email = harness@localhost\n';

/** A repository whose objects a checkout borrows, and adds its snapshots to. */
export type ObjectStore = Pick<Repository, 'commonDir' | 'objectFormat' | 'fileSettings'> & {
  /** Takes the repository's own snapshots, and has the objects that it lacks. */
  twin?: PrivateGit;
};

/** The repository that the agent sees, and the one that takes snapshots. */
type Gits = Record<'agentGit' | 'git', PrivateGit>;

export interface FillOptions {
  tree: string;
  /** The parent of the checkout's commit, for the agent's `git log`. */
  parent?: string;
  /** Paths, from the top, whose changes are never reported. */
  exclude?: readonly string[];
}

/**
 * A temporary checkout of a snapshot. It borrows a repository's objects, but has a `.git` of its own:
 * what an agent does to branches or the stash stays in it, and a crash leaves nothing registered.
 */
export class Checkout {
  readonly top: string;
  readonly cwd: string;
  /** Set by `fill`. */
  snapshots?: Snapshots;
  /** The snapshot after the setup, from which the work starts. */
  start?: string;
  /** The checked-out files, without submodules. */
  protected files: Entries = new Map();
  private submodules: string[] = [];
  /** The snapshot before the setup. */
  protected base = '';
  private gits?: Gits;

  /** `folder` is the working directory, from the top. */
  constructor(
    private readonly store: ObjectStore,
    name: string,
    folder: string,
  ) {
    this.top = join(realpathSync(mkdtempSync(`${tempPrefix()}worktree-`)), name || 'root');
    this.cwd = resolve(this.top, folder);
  }

  /** Checks the tree out as a commit, so that `git diff` there shows only the work. */
  async fill(options: FillOptions): Promise<void> {
    const { commonDir, objectFormat, fileSettings, twin } = this.store;
    const agentGit = PrivateGit.create(this.top, objectFormat, {}, join(this.top, '.git'));
    const git = PrivateGit.create(
      this.top,
      objectFormat,
      fileSettings,
      join(dirname(this.top), '.snapshots'),
    );
    [git.objects, git.alternate, git.twin] = [join(commonDir, 'objects'), twin?.alternate, twin];
    // The identity goes into the config file, since an agent may commit here too.
    appendFileSync(join(agentGit.gitDir, 'config'), IDENTITY);
    agentGit.write('objects/info/alternates', `${git.objects}\n${git.alternate ?? ''}\n`);
    this.gits = { agentGit, git };

    const snapshots = await this.checkOut(options, options.tree);
    await snapshots.flattenSubmodules(this.submodules);
    await this.begin(this.submodules.length > 0);
  }

  /** `withSetup` is what the files are to hold: the tree, and what a setup has changed in it. */
  protected async checkOut(options: FillOptions, withSetup: string): Promise<Snapshots> {
    const { agentGit, git } = this.gits as Gits;
    const { tree, parent, exclude = [] } = options;
    const { commonDir } = this.store;
    for (const name of ['info/exclude', 'shallow'].filter((name) => existsSync(join(commonDir, name)))) {
      for (const copy of [agentGit, git]) copy.write(name, await readFile(join(commonDir, name)));
    }
    // Git needs a HEAD to know the folder for a repository.
    agentGit.write('HEAD', 'ref: refs/heads/main\n');
    const parentArgs = parent ? ['-p', parent] : [];
    const [entries, commit] = await allOrFirstError([
      readTree(git.runWithoutIndex, tree),
      agentGit.run(['commit-tree', tree, ...parentArgs, '-m', 'The files as the task found them']),
      git.run(['read-tree', '--reset', '-u', withSetup]),
    ]);
    agentGit.write('HEAD', commit);
    await copyIndex(git.gitDir, agentGit.gitDir);
    if (withSetup !== tree) await agentGit.run(['read-tree', '--reset', tree]);
    makeFolder(this.top, this.cwd);

    this.base = tree;
    this.files = new Map([...entries].filter(([, entry]) => !isSubmodule(entry)));
    this.submodules = [...entries.keys()].filter((path) => !this.files.has(path));
    const filledAt = lstatSync(join(agentGit.gitDir, 'HEAD')).mtimeMs;
    return (this.snapshots = new Snapshots({
      git,
      checkedOut: { tree: withSetup, files: this.files, filledAt },
      exclude: exclude.map((path) => join(this.top, path)),
      previous: this.snapshots,
    }));
  }

  /** Runs the setup command. What it changes does not count as work. */
  async setUp(setup: string, timeoutMs?: number): Promise<void> {
    this.start = undefined;
    const { passed, output } = await runUnrecorded(setup, this.cwd, { timeoutMs });
    if (!passed)
      throw new HarnessError('SETUP_FAILED', `The setup \`${setup}\` failed. Fix the command.\n${output}`);
    await this.begin(true);
  }

  /** Writes a file that no snapshot or patch holds. Returns false if a link would lead out of the checkout. */
  writeIgnoredFile(path: string, content: string): boolean {
    const folder = dirname(path);
    const folderExists = lstatSync(folder, { throwIfNoEntry: false }) !== undefined;
    if (folderExists && !isFolder(folder)) return false;
    const real = join(folderExists ? realpathSync(folder) : folder, basename(path));
    const inside = pathWithin(this.top, real);
    if (inside === undefined || lstatSync(real, { throwIfNoEntry: false })?.isFile() === false) return false;

    for (const dir of [dirname(real), join(this.top, '.git/info')]) mkdirSync(dir, { recursive: true });
    // So that the agent's own git ignores it too.
    appendFileSync(join(this.top, '.git/info/exclude'), `\n${basename(path)}\n`);
    // The setup may have made it a hard link to the user's own file.
    rmSync(real, { force: true });
    writeFileSync(real, content, { mode: 0o600 });
    this.snapshots?.exclude(inside);
    return true;
  }

  /** Marks the start of the work. `hasChanged` says whether files may have changed since `fill`. */
  async begin(hasChanged: boolean): Promise<void> {
    this.start = hasChanged ? await this.snapshots?.take({ protectsIgnored: true }) : this.base;
  }

  /** The work's changes under `folder`, as a patch relative to that folder. */
  async changes(folder = '', options?: TakeOptions): Promise<string> {
    const { snapshots, base, start } = this;
    if (!snapshots || !start) return '';
    const now = await snapshots.take(options);
    if (start === base) return snapshots.diff(start, now, folder);
    // The user's files lack what the setup wrote, so include that where the work builds on it.
    const withoutSetup = await snapshots.merge(base, await snapshots.diff(start, now));
    return typeof withoutSetup === 'string'
      ? snapshots.diff(base, withoutSetup, folder)
      : limitToFilesOf(await snapshots.diff(start, now, folder), await snapshots.diff(base, now, folder));
  }

  /** The fallback for when `changes` fails. It needs no index. Save its patch, but never merge it. */
  async changesWithoutIndex(folder = ''): Promise<string> {
    const { snapshots, base, start } = this;
    if (!snapshots || !start) return '';
    const now = await snapshots.takeWithoutIndex(start);
    return limitToFilesOf(await snapshots.diff(start, now, folder), await snapshots.diff(base, now, folder));
  }

  /**
   * Finds a submodule that a patch from `changes` adds or writes into. Such a patch cannot be trusted: it cannot carry
   * a repository, and a checkout lacks the files of existing submodules.
   */
  async findSubmodule(patch: string, folder = ''): Promise<string | undefined> {
    const paths = splitPatch(patch).map(({ path }) => join(toLatin1(folder), path));
    const entered = [...this.submodules, ...(await declaredSubmodules(this.top))].find((dir) =>
      paths.some((path) => path.startsWith(`${dir}/`)),
    );
    return entered && fromLatin1(entered);
  }

  async remove(): Promise<void> {
    await this.snapshots?.close();
    await rm(dirname(this.top), { recursive: true, force: true, maxRetries: 3 }).catch((cause: unknown) => {
      const message = `The worktree ${this.top} cannot be removed: ${toError(cause).message}`;
      throw new HarnessError('GIT_FAILED', message, { cause });
    });
  }
}

// Creates the working directory, as git keeps no empty folder. Refuses a link, which could lead out of the checkout.
function makeFolder(top: string, path: string): void {
  if (path === top) return;
  makeFolder(top, dirname(path));
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (!found) mkdirSync(path);
  else if (!found.isDirectory())
    throw new HarnessError(
      'INVALID_USAGE',
      `The cwd leads through ${relative(top, path)}, which is no plain folder. Give its real path.`,
    );
}
