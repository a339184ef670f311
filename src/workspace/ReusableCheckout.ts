import { readdirSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { parentFolders, toFsPath } from '../git/gitPaths';
import type { Snapshots } from '../git/Snapshots';
import { allChangesBetween, editTree, findDifferences, readTree } from '../git/trees';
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

    const left = findDifferences(atStart.inventory, await takeInventory(this.top));
    const lost = left.filter((path) => atStart.inventory.has(path) && !REWRITTEN.includes(path));
    if (!(await areInSnapshot(snapshots, start, lost))) return false;
    // Without its slash, so that a link in the place of a folder is not followed. Inner paths go with their folder.
    const folders = new Set(left);
    for (const path of left.filter(
      (path) => !parentFolders(path.slice(0, -1)).some((one) => folders.has(one)),
    ))
      rmSync(toFsPath(this.top, path.replace(/\/$/, '')), { recursive: true, force: true });

    this.start = bySetup.size === 0 ? options.tree : await editTree(snapshots.git, start, changes);
    await this.checkOut(options, this.start);
    return true;
  }

  /** Whether the work has changed a file that no merge brings back, as by installing a package. */
  async hasUnmergedChanges(): Promise<boolean> {
    const { atStart, snapshots, start } = this;
    if (!atStart || !snapshots || !start) return true;
    const atFirst = await readTree(snapshots.git.runWithoutIndex, start);
    const changed = findDifferences(atStart.inventory, await takeInventory(this.top)).filter(
      (path) => !/^\.git\/|\/$/.test(path) && !atFirst.has(path) && !snapshots.excludes(path),
    );
    if (changed.length === 0) return false;
    return !(await areInSnapshot(snapshots, await snapshots.take({ isConfirmed: false }), changed));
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
