import { lstatSync, readdirSync, rmSync, type Stats } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { toFsPath } from '../git/gitPaths';

/** The walk blocks, so the event loop gets a turn after this many entries. */
const ENTRIES_AT_ONCE = 2000;

/** All that a folder held at one time, ignored or not. Paths are in latin1, and those of folders end in a slash. */
export class Inventory {
  private constructor(
    private readonly top: string,
    private readonly except: string,
    private readonly stamps: ReadonlyMap<string, string>,
  ) {}

  /** `except` is a path to leave alone. */
  static async take(top: string, except: string): Promise<Inventory> {
    const stamps = new Map<string, string>();
    await walk(top, except, (path, stamp) => void stamps.set(path, stamp));
    return new Inventory(top, except, stamps);
  }

  /** Deletes whatever has been added or changed since. Returns the paths of the inventory that are now missing. */
  async deleteChanges(): Promise<string[]> {
    const missing = new Set(this.stamps.keys());
    await walk(this.top, this.except, (path, stamp) => {
      if (this.stamps.get(path) === stamp) return void missing.delete(path);
      rmSync(toFsPath(this.top, path), { recursive: true, force: true });
      return 'deleted';
    });
    return [...missing];
  }
}

/** Follows no link. */
async function walk(
  top: string,
  except: string,
  visit: (path: string, stamp: string) => 'deleted' | undefined,
): Promise<void> {
  const folders = [''];
  let count = 0;
  for (const folder of folders) {
    for (const name of readdirSync(toFsPath(top, folder), 'latin1')) {
      if (folder + name === except) continue;
      if (++count % ENTRIES_AT_ONCE === 0) await setImmediate();
      const stats = lstatSync(toFsPath(top, folder + name));
      const path = stats.isDirectory() ? `${folder}${name}/` : folder + name;
      if (visit(path, toStamp(stats)) !== 'deleted' && stats.isDirectory()) folders.push(path);
    }
  }
}

function toStamp(stats: Stats): string {
  const { mode, ino, size, mtimeMs, ctimeMs, nlink } = stats;
  if (stats.isDirectory()) return String(mode);
  // A package manager such as pnpm links each file from its store, and every new link changes the ctime.
  return `${mode} ${ino} ${size} ${mtimeMs} ${nlink > 1 ? '' : ctimeMs}`;
}
