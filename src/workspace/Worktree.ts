import { existsSync, mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { appendFile, readFile, realpath, rm } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { HarnessError, toError } from '../events/HarnessError';
import type { WorktreeLink } from '../events/Scope';
import { tempPrefix } from '../events/tempPrefix';
import { applyPatch } from './applyPatch';
import { git } from './git';
import { pathWithin } from './pathWithin';
import { PrivateGit } from './PrivateGit';
import type { OpenProject } from './Project';
import { Snapshots } from './Snapshots';
import { sharedWith, splitPatch } from './splitPatch';

const IDENTITY = '[user]\n  name = Open Harness\n  email = harness@localhost\n';
const SOMETHING_MISSING =
  /cannot find|could not (find|resolve)|not found|no such file|no module named|ENOENT|exit code 127/i;

/**
 * A temporary checkout of a snapshot. It borrows the repository's objects, but has a `.git` of its own:
 * what an agent does to branches or the stash stays in it, and a crash leaves nothing registered.
 */
export class Worktree implements WorktreeLink {
  readonly isFinished = false;
  readonly cwd: string;
  readonly top: string;
  private snapshots?: Snapshots;
  /** The files before the setup, and after it. */
  private base = '';
  private start = '';

  /** `exclude` names files, relative to the run's directory, whose changes are never merged. */
  constructor(
    private readonly project: OpenProject,
    private readonly exclude: readonly string[],
  ) {
    this.top = join(
      realpathSync(mkdtempSync(`${tempPrefix()}worktree-`)),
      basename(project.repository.top) || 'root',
    );
    this.cwd = resolve(this.top, project.folder);
  }

  /** Checks the tree out as a commit on top of the user's HEAD, so that `git diff` there shows only the task. */
  async fill(tree: string): Promise<void> {
    const { top, commonDir, objectFormat } = this.project.repository;
    mkdirSync(this.cwd, { recursive: true });
    const own = await PrivateGit.create(this.top, objectFormat, {}, join(this.top, '.git'));
    // In its settings, since an agent may commit here too.
    await appendFile(join(own.gitDir, 'config'), IDENTITY);
    await own.write('objects/info/alternates', `${join(commonDir, 'objects')}\n`);
    for (const name of ['info/exclude', 'shallow']) {
      if (existsSync(join(commonDir, name))) await own.write(name, await readFile(join(commonDir, name)));
    }
    const head = String(await git(top, ['rev-parse', '--quiet', '--verify', 'HEAD'], { tolerate: 1 })).trim();
    const [commit] = await Promise.all([
      own.run(['commit-tree', tree, ...(head ? ['-p', head] : []), '-m', 'The files as the task found them']),
      own.run(['read-tree', '--reset', '-u', tree]),
    ]);
    await own.write('HEAD', commit);
    this.base = tree;
  }

  /** From here on, what changes is the task's. */
  async begin(): Promise<void> {
    this.snapshots = await Snapshots.open(this.top, await this.excluded(), { withSubmodules: true });
    this.start = await this.snapshots.take();
  }

  /** The task's changes, relative to the top of the repository. */
  async changes(): Promise<string> {
    const { snapshots, base, start } = this;
    if (!snapshots) return '';
    const now = await snapshots.take();
    const own = await snapshots.diff(start, now);
    if (start === base) return own;
    // The user's files lack what the setup wrote. Where the task built on that, it must come along.
    const alone = await snapshots.merge(base, own);
    return typeof alone === 'string'
      ? snapshots.diff(base, alone)
      : sharedWith(own, await snapshots.diff(base, now));
  }

  /** Fails for changes that no merge could bring back. */
  checkMergeable(patch: string): void {
    const files = splitPatch(patch);
    const entered = this.snapshots?.submodules.find((dir) =>
      files.some(({ path }) => path.startsWith(`${dir}/`)),
    );
    if (entered === undefined) return;
    throw new HarnessError(
      'TASK_FAILED',
      `Changes in the submodule ${Buffer.from(entered, 'latin1').toString()} cannot be merged from a worktree. Start a new run in which this task has no [P].`,
    );
  }

  apply(dir: string, patch: string): Promise<void> {
    return applyPatch(dir, patch);
  }

  async explain(failure: string): Promise<string | undefined> {
    const dir = resolve(this.project.repository.top, this.project.folder);
    const listing = await git(dir, [
      'ls-files',
      '-z',
      '--others',
      '--ignored',
      '--exclude-standard',
      '--directory',
    ]);
    const absent = String(listing)
      .split('\0')
      .filter((path) => path && !path.startsWith('.harness/') && !existsSync(join(this.cwd, path)));
    const named = absent.filter((path) => failure.includes(basename(path)));
    const suspects =
      named.length > 0 || !SOMETHING_MISSING.test(failure)
        ? named
        : absent.filter((path) => path.endsWith('/'));
    if (suspects.length === 0) return undefined;
    return `This ran in a worktree, which lacks what git ignores: ${suspects.slice(0, 5).join(', ')}. Use --setup to prepare it, as in --setup "npm ci".`;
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

  private async excluded(): Promise<string[]> {
    const { repository, folder } = this.project;
    const originals = await Promise.all(
      this.exclude
        .map((path) => resolve(repository.top, folder, path))
        .map((path) => realpath(path).catch(() => path)),
    );
    return originals
      .flatMap((path) => pathWithin(repository.top, path) ?? [])
      .map((path) => join(this.top, path));
  }
}
