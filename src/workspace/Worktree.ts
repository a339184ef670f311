import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { lastValueFrom, noop } from 'rxjs';
import { HarnessError, toError, UnresumableError } from '../events/HarnessError';
import { applyPatch } from '../git/applyPatch';
import { git } from '../git/git';
import { isUnder, toLatin1 } from '../git/gitPaths';
import type { OpenFolder } from '../git/openSnapshots';
import { filterIgnored, findHead } from '../git/repository';
import type { TakeOptions } from '../git/Snapshots';
import { changesBetween } from '../git/trees';
import { pathWithin } from '../process/paths';
import { forShell } from '../process/shellQuoted';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import type { Scope } from '../scope/Scope';
import { enclosingWorktreeKey } from '../steps/files';
import type { ChangeChain } from './ChangeChain';
import type { FillOptions } from './Checkout';
import { type Copy, copyAbsent, isCurrent, locate } from './copyIgnored';
import { assertPatchNotEmptied } from './emptiedSnapshots';
import { affectsSetup } from './manifests';
import { ReusableCheckout } from './ReusableCheckout';
import { type CheckResult, runUnrecorded } from './runShell';
import type { WorktreeSettings } from './WorktreeSettings';

const SOMETHING_MISSING =
  /cannot find|could not (find|resolve)|not found|no such file|no module named|ENOENT|exit code 127/i;

export interface Pass {
  /** The files that the check left, if a snapshot has all the work that it saw. */
  tree?: string;
  result: CheckResult;
}

/** A checkout of the user's own files, in which one task works at a time. */
export class Worktree extends ReusableCheckout {
  readonly hasFiles = true;
  /** Captures the changes of the steps in it, when the run is recorded. */
  chain?: ChangeChain;
  /** The last pass of each check of the present work, by its command. */
  passes = new Map<string, Pass>();
  /** The setup last ran for earlier work. */
  private isSetupOld = false;
  private settingUp?: Promise<unknown>;
  private isAllMerged = false;
  private readonly copies: Copy[] = [];

  /** The worktree that encloses a scope, unless it has no files. */
  static of(scope: Scope): Worktree | undefined {
    const worktree = scope.get(enclosingWorktreeKey);
    return worktree instanceof Worktree ? worktree : undefined;
  }

  constructor(
    readonly project: OpenFolder,
    private readonly settings: WorktreeSettings,
  ) {
    const { repository, folder, snapshots } = project;
    super({ ...repository, twin: snapshots.git }, basename(repository.top), folder);
  }

  async startFrom(tree: string, exclude?: readonly string[]): Promise<void> {
    await this.fill(await this.toFillOptions(tree, exclude));
  }

  /** Makes a used worktree as a new one would be after its setup, or returns false. */
  async resetTo(tree: string, exclude?: readonly string[]): Promise<boolean> {
    const { setup } = this.settings;
    if (!this.copies.every(isCurrent)) return false;
    const options = await this.toFillOptions(tree, exclude);
    if (!(await this.refill(options, (paths) => !affectsSetup(setup, paths)))) return false;
    const { snapshots, project } = this;
    snapshots?.ignored.pin(this.copies.flatMap(({ made }) => made));
    snapshots?.ignored.withhold(project.snapshots.ignored.exposed);
    [this.chain, this.passes, this.isSetupOld] = [undefined, new Map<string, Pass>(), true];
    return (await snapshots?.take({ protectsIgnored: true })) === this.start;
  }

  /** Call before each check. A pass holds for the merged files only if it cannot rest on what no merge brings back. */
  async beforeCheck(command: string): Promise<void> {
    // Later checks of a round may use what the first one builds.
    if (this.passes.size > 0 && !this.passes.has(command)) return;
    this.passes.clear();
    this.isAllMerged = !(await this.hasUnmergedChanges().catch(() => true));
  }

  async notePass(command: string, result: CheckResult): Promise<void> {
    const taking = this.isAllMerged ? this.snapshots?.take({ isConfirmed: false }) : undefined;
    this.passes.set(command, { result, tree: await taking?.catch(() => undefined) });
  }

  /** For a check that has failed. Runs the setup, if it last ran for earlier work or this work has changed a manifest. */
  async setUpAgain(): Promise<CheckResult | undefined> {
    const { snapshots, start, isSetupOld } = this;
    const { setup, timeoutMs } = this.settings;
    if (!setup || !snapshots || !start) return undefined;
    const now = await snapshots.take({ isConfirmed: false });
    const changed = (await changesBetween(snapshots.git.runWithoutIndex, start, now)).map(({ path }) => path);
    if (!isSetupOld && !affectsSetup(setup, changed)) return undefined;

    status(`A check failed, so the setup runs again in its worktree, and then the checks: ${setup}`);
    this.isSetupOld = false;
    const { run } = requireScope();
    const setUp = (): Promise<CheckResult> =>
      runUnrecorded(setup, this.cwd, { timeoutMs }).finally(() => lastValueFrom(run.stoppedProgramsGone$()));
    const copied = this.copies.flatMap(({ made }) => made);
    const isCopied = (path: string): boolean =>
      copied.some((one) => one.startsWith(path) || path.startsWith(one));
    return (this.settingUp = this.repeatSetup(setUp, isCopied));
  }

  override async changes(folder?: string, options?: TakeOptions): Promise<string> {
    // A cancel ends the work while the files are still being put back.
    await this.settingUp?.catch(noop);
    return super.changes(folder, options);
  }

  /**
   * Copies ignored files and folders, named relative to the run's directory, from the user's folder. No snapshot or
   * patch holds the copies. Call it between `startFrom` and `setUp`.
   */
  async copyIn(paths: readonly string[]): Promise<void> {
    const { repository, folder } = this.project;
    for (const given of paths) {
      try {
        for (const path of await this.findIgnored(resolve(repository.top, folder, given))) {
          const copy = await copyAbsent(repository.top, this.top, path);
          this.snapshots?.ignored.pin(copy.made);
          this.copies.push(copy);
        }
      } catch (cause) {
        const message = `${given} cannot be copied into a worktree: ${toError(cause).message}. Put that right, or leave it out of --copy.`;
        throw new HarnessError('SETUP_FAILED', message, { cause });
      }
    }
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
    await (dir === this.top && this.snapshots ? this.snapshots.apply(patch) : applyPatch(dir, patch));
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
    const shown = suspects.slice(0, 5);
    const file = shown.find((path) => !path.endsWith('/'));
    return [
      `This ran in a worktree, which lacks what git ignores: ${shown.join(', ')}.`,
      file && `Use --copy to bring a file in, as in --copy ${forShell(file)}.`,
      shown.some((path) => path.endsWith('/')) && 'Use --setup to prepare it, as in --setup "npm ci".',
    ]
      .filter(Boolean)
      .join(' ');
  }

  private async toFillOptions(tree: string, exclude: readonly string[] = []): Promise<FillOptions> {
    const { repository, folder, snapshots } = this.project;
    const paths = exclude.map((path) => resolve(repository.top, folder, path));
    const realPaths = await Promise.all(paths.map((path) => realpath(path).catch(() => path)));
    return {
      tree: await snapshots.withLargeFiles(tree),
      parent: await findHead(repository.git),
      exclude: realPaths.flatMap((path) => pathWithin(repository.top, path) ?? []),
    };
  }

  /** What to copy for an absolute path in the user's folder, as latin1 paths from the top. */
  private async findIgnored(absolute: string): Promise<string[]> {
    const {
      repository,
      snapshots: { ignored },
    } = this.project;
    const path = toLatin1((existsSync(absolute) && locate(repository.top, absolute)) || '');
    if (!path) return [];
    if (ignored.withholds(path) || (await filterIgnored(repository.git, [path], '--no-index')).size > 0)
      return [path];
    // An earlier task may have un-ignored a folder, and snapshots then still leave out what it held.
    return ignored.exposed.filter((one) => isUnder(path, one)).map((one) => one.replace(/\/$/, ''));
  }
}
