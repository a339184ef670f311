import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { UnresumableError } from '../events/HarnessError';
import { applyPatch } from '../git/applyPatch';
import { git } from '../git/git';
import type { OpenFolder } from '../git/openSnapshots';
import { resolveRevision } from '../git/repository';
import { createdPaths } from '../git/splitPatch';
import { pathWithin } from '../process/paths';
import type { Scope } from '../scope/Scope';
import { enclosingWorktreeKey } from '../steps/files';
import type { ChangeChain } from './ChangeChain';
import { Checkout } from './Checkout';
import { assertPatchNotEmptied } from './emptiedSnapshots';

const SOMETHING_MISSING =
  /cannot find|could not (find|resolve)|not found|no such file|no module named|ENOENT|exit code 127/i;

/** A checkout of the user's own files, in which one task works. */
export class Worktree extends Checkout {
  readonly hasFiles = true;
  /** Captures the changes of the steps in it, when the run is recorded. */
  chain?: ChangeChain;

  /** The worktree that encloses a scope, unless it has no files. */
  static of(scope: Scope): Worktree | undefined {
    const worktree = scope.get(enclosingWorktreeKey);
    return worktree instanceof Worktree ? worktree : undefined;
  }

  constructor(readonly project: OpenFolder) {
    const { repository, folder, snapshots } = project;
    super({ ...repository, alternate: snapshots.git.alternate }, basename(repository.top), folder);
  }

  /** `exclude` names files, relative to the run's directory, whose changes are never merged. */
  async startFrom(tree: string, exclude: readonly string[] = []): Promise<void> {
    const { repository, folder, snapshots } = this.project;
    const parent = await resolveRevision(repository.git, 'HEAD');
    const paths = exclude.map((path) => resolve(repository.top, folder, path));
    const realPaths = await Promise.all(paths.map((path) => realpath(path).catch(() => path)));
    await this.fill({
      tree: await snapshots.withLargeFiles(tree),
      parent,
      exclude: realPaths.flatMap((path) => pathWithin(repository.top, path) ?? []),
    });
  }

  override setUp(setup: string, timeoutMs?: number): Promise<void> {
    // The setup may copy in a file of the user's that an earlier task has un-ignored.
    this.snapshots?.ignored.withhold(this.project.snapshots.ignored.exposed);
    return super.setUp(setup, timeoutMs);
  }

  /** Fails for changes that no merge could bring back. */
  async assertMergeable(patch: string): Promise<void> {
    const submodule = await this.findSubmodule(patch);
    if (!submodule) return;
    throw new UnresumableError(
      'TASK_FAILED',
      `Changes in the submodule ${submodule} cannot be merged from a worktree. Start a new run in which this task has no [P].`,
    );
  }

  /** Applies a patch from the journal. */
  async apply(dir: string, patch: string): Promise<void> {
    assertPatchNotEmptied(patch, this.files);
    await applyPatch(dir, patch);
    if (dir === this.top) await this.snapshots?.follow(createdPaths(patch));
  }

  /** A hint for a command that may have failed only because the worktree lacks ignored files. */
  async explainFailure(failure: string): Promise<string | undefined> {
    const dir = resolve(this.project.repository.top, this.project.folder);
    const args = ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory'];
    const listing = await git(dir, args);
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
}
