import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { toFsPath } from '../git/gitPaths';

/** The walk blocks, so the event loop gets a turn after this many entries. */
const ENTRIES_AT_ONCE = 2000;

/**
 * All that a folder holds, ignored or not: for each path, a stamp that changes when it does. Paths are in latin1, and
 * those of folders end in a slash.
 */
export type Inventory = ReadonlyMap<string, string>;

/** Follows no link. */
export async function takeInventory(top: string): Promise<Inventory> {
  const stamps = new Map<string, string>();
  const folders = [''];
  for (const folder of folders) {
    for (const name of readdirSync(toFsPath(top, folder), 'latin1')) {
      const stats = lstatSync(toFsPath(top, folder + name));
      const path = stats.isDirectory() ? `${folder}${name}/` : folder + name;
      if (stats.isDirectory()) folders.push(path);
      if (stamps.set(path, toStamp(stats)).size % ENTRIES_AT_ONCE === 0) await setImmediate();
    }
  }
  return stamps;
}

function toStamp(stats: Stats): string {
  const { mode, ino, size, mtimeMs, ctimeMs, nlink } = stats;
  if (stats.isDirectory()) return String(mode);
  // A package manager such as pnpm links each file from its store, and every new link changes the ctime.
  return `${mode} ${ino} ${size} ${mtimeMs} ${nlink > 1 ? '' : ctimeMs}`;
}
