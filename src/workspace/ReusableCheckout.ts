import { readdirSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { parentFolders, toFsPath } from '../git/gitPaths';
import type { Snapshots } from '../git/Snapshots';
import { allChangesBetween, changesBetween, editTree, findDifferences, readTree } from '../git/trees';
import { Checkout, type FillOptions } from './Checkout';
import { type Inventory, takeInventory } from './inventory';

/** The files of the agent's repository that each checkout of a tree writes. */
const REWRITTEN = ['.git/HEAD', '.git/index', '.git/info/exclude'];

/** A checkout that can be put back as its setup left it, ignored files and `.git` included. */
export class ReusableCheckout extends Checkout {
  private atStart?: { inventory: Inventory; neighbours: string };

  /** Notes the state that `refill` goes back to. */
  async noteStart(): Promise<void> {
    this.atStart = { inventory: await takeInventory(this.top), neighbours: this.listNeighbours() };
  }

  /**
   * Removes all that the work left, and checks out another tree. What the setup wrote stays. Returns false if the work
   * has changed that, or if it does not fit the tree, which `fitsSetup` says of the latin1 paths that differ. The
   * checkout is then fit only to be removed.
   */
  protected async refill(options: FillOptions, fitsSetup: (paths: string[]) => boolean): Promise<boolean> {
    const { atStart, snapshots, start, base } = this;
    if (!snapshots || !start || atStart?.neighbours !== this.listNeighbours()) return false;
    const git = snapshots.git.runWithoutIndex;
    const changes = await allChangesBetween(git, base, options.tree);
    const paths = changes.map(({ path }) => path);
    const bySetup = new Set((await allChangesBetween(git, base, start)).map(({ path }) => path));
    if (paths.some((path) => bySetup.has(path)) || !fitsSetup(paths)) return false;

    const now = await takeInventory(this.top);
    const left = findDifferences(atStart.inventory, now);
    const lost = left.filter((path) => atStart.inventory.has(path) && !REWRITTEN.includes(path));
    const hasOtherMode = (path: string): boolean => path.endsWith('/') && now.has(path);
    if (lost.some(hasOtherMode) || !(await areInSnapshot(snapshots, start, lost))) return false;
    this.delete(left);

    this.start = bySetup.size === 0 ? options.tree : await editTree(snapshots.git, start, changes);
    await this.checkOut(options, this.start);
    return true;
  }

  /** Whether the work has made a change that no merge brings back, such as an empty folder or an installed package. */
  async hasUnmergedChanges(): Promise<boolean> {
    const { atStart, snapshots, start } = this;
    if (!atStart || !snapshots || !start) return true;
    const atFirst = await readTree(snapshots.git.runWithoutIndex, start);
    const now = await takeInventory(this.top);
    const isDeletedFolder = (path: string): boolean => path.endsWith('/') && !now.has(path);
    const changed = findDifferences(atStart.inventory, now).filter(
      (path) =>
        !path.startsWith('.git/') &&
        !atFirst.has(path) &&
        !isDeletedFolder(path) &&
        !snapshots.excludes(path),
    );
    if (changed.length === 0) return false;
    return !(await areInSnapshot(snapshots, await snapshots.take({ isConfirmed: false }), changed));
  }

  /**
   * Runs the setup once more, amid the work, with what it made the first time out of its way. It may change ignored
   * files, and the other files that it wrote then. All else is put back, so the work stays as it is, and a resume
   * needs no record of it. `isCopied` tells the latin1 paths that the setup did not make.
   */
  protected async repeatSetup<T>(setUp: () => Promise<T>, isCopied: (path: string) => boolean): Promise<T> {
    const [snapshots, start] = [this.snapshots as Snapshots, this.start as string];
    const git = snapshots.git.runWithoutIndex;
    const before = await snapshots.take();
    const work = new Set((await changesBetween(git, start, before)).map(({ path }) => path));
    const bySetup = (await changesBetween(git, this.base, start)).filter(({ path }) => !work.has(path));
    const moveFiles = async (from: string, to: string): Promise<void> =>
      snapshots.apply(await snapshots.diff(from, to));

    const isInstalled = (path: string): boolean =>
      this.atStart?.inventory.has(path) === true && !isCopied(path) && !snapshots.excludes(path);
    this.delete(snapshots.ignored.current.filter(isInstalled));
    const undone = bySetup.map(({ path, before }) => ({ path, after: before }));
    const withoutSetup = await editTree(snapshots.git, before, undone);
    await moveFiles(before, withoutSetup);
    return setUp().finally(async () => {
      const after = await snapshots.take();
      const written = await changesBetween(git, withoutSetup, after);
      const own = new Set(bySetup.map(({ path }) => path));
      const renewed = written.filter(({ path }) => own.has(path));
      await moveFiles(after, await editTree(snapshots.git, before, renewed));
      this.start = await editTree(snapshots.git, start, renewed);
    });
  }

  /** Whether the setup has changed a file that was checked out. */
  async hasSetupEdits(): Promise<boolean> {
    const { snapshots, start, base } = this;
    const changes =
      snapshots && start ? await changesBetween(snapshots.git.runWithoutIndex, base, start) : [];
    return changes.some(({ before }) => before);
  }

  /** A folder is named without its slash, so that a link in its place is not followed. What is in it goes with it. */
  private delete(paths: readonly string[]): void {
    const all = new Set(paths);
    for (const path of paths.filter((path) => !parentFolders(path.slice(0, -1)).some((one) => all.has(one))))
      rmSync(toFsPath(this.top, path.replace(/\/$/, '')), { recursive: true, force: true });
  }

  private listNeighbours(): string {
    return readdirSync(dirname(this.top)).join('/');
  }
}

/** Whether each of these latin1 paths is a file or a folder of the snapshot. */
async function areInSnapshot({ git }: Snapshots, tree: string, paths: readonly string[]): Promise<boolean> {
  const files = await readTree(git.runWithoutIndex, tree);
  const folders = new Set(
    paths.some((path) => path.endsWith('/')) ? [...files.keys()].flatMap(parentFolders) : [],
  );
  return paths.every((path) => files.has(path) || folders.has(path));
}
