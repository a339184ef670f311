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
import { appendFile, readFile, rm } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { HarnessError, toError } from '../events/HarnessError';
import { copyIndex } from '../git/borrowIndex';
import type { Repository } from '../git/findRepository';
import { latin1, readable } from '../git/gitPaths';
import { PrivateGit } from '../git/PrivateGit';
import { Snapshots } from '../git/Snapshots';
import { sharedWith, splitPatch } from '../git/splitPatch';
import { declaredSubmodules } from '../git/submodules';
import { type Entries, isSubmodule, readTree } from '../git/trees';
import { isFolder, pathWithin, tempPrefix } from '../process/paths';
import { runUnrecorded } from './runShell';

const IDENTITY = '[user]\n  name = Open Harness\n  email = harness@localhost\n';

/** A repository whose objects a checkout borrows, and adds its snapshots to. */
export type ObjectStore = Pick<Repository, 'commonDir' | 'objectFormat' | 'fileSettings'> & {
  /** Where the objects are that the repository itself lacks. */
  alternate?: string;
};

export interface Filling {
  tree: string;
  /** The commit that the files are put on top of, for the agent's `git log`. */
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
  /** Set once it is filled. */
  snapshots?: Snapshots;
  /** The files after the setup, as the work finds them. */
  start?: string;
  /** The files that it was filled with. */
  protected files: Entries = new Map();
  private submodules: string[] = [];
  /** The files before the setup. */
  private base = '';

  /** `folder` is where work is done, from the top. */
  constructor(
    private readonly store: ObjectStore,
    name: string,
    folder: string,
  ) {
    this.top = join(realpathSync(mkdtempSync(`${tempPrefix()}worktree-`)), name || 'root');
    this.cwd = resolve(this.top, folder);
  }

  /** Checks the tree out as a commit, so that `git diff` there shows only the work. */
  async fill({ tree, parent, exclude = [] }: Filling): Promise<void> {
    const { commonDir, objectFormat, fileSettings, alternate } = this.store;
    const own = PrivateGit.create(this.top, objectFormat, {}, join(this.top, '.git'));
    const git = PrivateGit.create(
      this.top,
      objectFormat,
      fileSettings,
      join(dirname(this.top), '.snapshots'),
    );
    [git.objects, git.alternate] = [join(commonDir, 'objects'), alternate];
    // In its settings, since an agent may commit here too.
    await appendFile(join(own.gitDir, 'config'), IDENTITY);
    own.write('objects/info/alternates', `${git.objects}\n${alternate ?? ''}\n`);
    for (const name of ['info/exclude', 'shallow'].filter((name) => existsSync(join(commonDir, name)))) {
      for (const copy of [own, git]) copy.write(name, await readFile(join(commonDir, name)));
    }
    const [entries, commit] = await Promise.all([
      readTree(git.runWithoutIndex, tree),
      own.run([
        'commit-tree',
        tree,
        ...(parent ? ['-p', parent] : []),
        '-m',
        'The files as the task found them',
      ]),
      own.run(['read-tree', '--reset', '-u', tree]),
    ]);
    own.write('HEAD', commit);
    await copyIndex(own.gitDir, git.gitDir);
    makeFolder(this.top, this.cwd);

    this.files = new Map([...entries].filter(([, entry]) => !isSubmodule(entry)));
    this.submodules = [...entries.keys()].filter((path) => !this.files.has(path));
    this.snapshots = new Snapshots({
      git,
      checkedOut: { tree, files: this.files, filledAt: lstatSync(join(own.gitDir, 'HEAD')).mtimeMs },
      exclude: exclude.map((path) => join(this.top, path)),
    });
    await this.snapshots.enter(this.submodules);
    this.base = tree;
    await this.begin(this.submodules.length > 0);
  }

  /** Runs a line of shell whose changes are not the work's. */
  async setUp(setup: string, timeoutMs?: number): Promise<void> {
    this.start = undefined;
    const { passed, output } = await runUnrecorded(setup, this.cwd, { timeoutMs });
    if (!passed)
      throw new HarnessError('SETUP_FAILED', `The setup \`${setup}\` failed. Fix the command.\n${output}`);
    await this.begin(true);
  }

  /** Writes a file that is in no snapshot and no patch. Gives false where a link would take it out of the checkout. */
  writeIgnoredFile(path: string, content: string): boolean {
    const folder = dirname(path);
    const isThere = lstatSync(folder, { throwIfNoEntry: false }) !== undefined;
    if (isThere && !isFolder(folder)) return false;
    const real = join(isThere ? realpathSync(folder) : folder, basename(path));
    const inside = pathWithin(this.top, real);
    if (inside === undefined || lstatSync(real, { throwIfNoEntry: false })?.isFile() === false) return false;

    for (const dir of [dirname(real), join(this.top, '.git/info')]) mkdirSync(dir, { recursive: true });
    // For the agent's own git.
    appendFileSync(join(this.top, '.git/info/exclude'), `\n${basename(path)}\n`);
    // A setup may have made it a hard link to the user's own.
    rmSync(real, { force: true });
    writeFileSync(real, content, { mode: 0o600 });
    this.snapshots?.exclude(inside);
    return true;
  }

  /** From here on, what changes is the work's. */
  async begin(hasChanged: boolean): Promise<void> {
    this.start = hasChanged ? await this.snapshots?.take({ protectsIgnored: true }) : this.base;
  }

  /** The work's changes under a folder, and relative to it. */
  async changes(folder = ''): Promise<string> {
    const { snapshots, base, start } = this;
    if (!snapshots || !start) return '';
    const now = await snapshots.take();
    if (start === base) return snapshots.diff(start, now, folder);
    // The user's files lack what the setup wrote. Where the work built on that, it must come along.
    const alone = await snapshots.merge(base, await snapshots.diff(start, now));
    return typeof alone === 'string'
      ? snapshots.diff(base, alone, folder)
      : withSetup(snapshots, { base, start, now }, folder);
  }

  /** `changes`, for when that has failed. It needs no index, and is to be kept, never merged. */
  async changesWithoutIndex(folder = ''): Promise<string> {
    const { snapshots, base, start } = this;
    if (!snapshots || !start) return '';
    return withSetup(snapshots, { base, start, now: await snapshots.takeWithoutIndex(start) }, folder);
  }

  /**
   * A submodule that a patch from `changes` writes into, or adds. A patch cannot carry a repository, and the
   * files of one that was there are not here, so no such patch can be trusted.
   */
  async submoduleIn(patch: string, folder = ''): Promise<string | undefined> {
    const paths = splitPatch(patch).map(({ path }) => join(latin1(folder), path));
    const entered = [...this.submodules, ...(await declaredSubmodules(this.top))].find((dir) =>
      paths.some((path) => path.startsWith(`${dir}/`)),
    );
    return entered && readable(entered);
  }

  async remove(): Promise<void> {
    await this.snapshots?.close();
    await rm(dirname(this.top), { recursive: true, force: true, maxRetries: 3 }).catch((cause: unknown) => {
      throw new HarnessError(
        'GIT_FAILED',
        `The worktree ${this.top} cannot be removed: ${toError(cause).message}`,
        { cause },
      );
    });
  }
}

/** The files that the work changed, with what the setup wrote in them. */
async function withSetup(
  snapshots: Snapshots,
  { base, start, now }: Record<'base' | 'start' | 'now', string>,
  folder: string,
): Promise<string> {
  return sharedWith(await snapshots.diff(start, now, folder), await snapshots.diff(base, now, folder));
}

// Git keeps no empty folder. A link on the way could lead out of the checkout.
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
