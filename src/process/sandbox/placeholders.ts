import { chmodSync, lstatSync, mkdirSync, readdirSync, rmdirSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { tryRead } from '../tryRead';

/** Tells a placeholder from a folder of the user's, also after a crash. */
const STICKY_BIT = 0o1000;

const NEVER_FILLED = [
  // Git fails on a folder in their place. Even a `commondir` that names its own folder breaks reftable.
  ...['commondir', 'config.worktree', 'attributes', 'exclude'],
  // OpenCode does too, and on an empty `.opencode` that it cannot write.
  ...['opencode.json', 'opencode.jsonc', '.opencode'],
];

/** How many commands rely on each placeholder. Removing it would end its protection for all of them. */
const users = new Map<string, number>();

/**
 * Linux can only protect a path that exists, so this fills each missing one until the returned function is called.
 * A placeholder is an empty folder, even for a file, since git sees no empty folder: it reaches no snapshot or commit.
 */
export function holdPlaceholders(paths: readonly string[]): () => void {
  const held = [...new Set(paths.flatMap(fill))];
  for (const path of held) users.set(path, (users.get(path) ?? 0) + 1);
  return () => {
    for (const path of held.splice(0).sort().reverse()) {
      const others = (users.get(path) ?? 1) - 1;
      if (others > 0) users.set(path, others);
      else if (users.delete(path) && isMarked(path)) tryRead(() => remove(path));
    }
  };
}

/** Whether a path holds a placeholder that nobody has put anything in. */
export function isPlaceholder(path: string): boolean {
  return isMarked(path) && tryRead(() => readdirSync(path))?.length === 0;
}

/** Returns the placeholders at and above a path, having made those that are missing. */
function fill(path: string): string[] {
  if (NEVER_FILLED.includes(basename(path)) || (tryRead(() => lstatSync(path)) && !isMarked(path))) return [];
  const above = fill(dirname(path));
  try {
    mkdirSync(path);
    chmodSync(path, (lstatSync(path).mode & 0o775) | STICKY_BIT);
  } catch {
    // It is there already, or a confined command could not make it either.
  }
  return isMarked(path) ? [...above, path] : above;
}

/** One that the user or the run has put something in becomes an ordinary folder. */
function remove(path: string): void {
  if (isPlaceholder(path)) rmdirSync(path);
  else chmodSync(path, lstatSync(path).mode & ~STICKY_BIT);
}

/** A shared folder such as /tmp has the bit too, and is writable for all. */
function isMarked(path: string): boolean {
  return ((tryRead(() => lstatSync(path).mode) ?? 0) & (STICKY_BIT | 0o002)) === STICKY_BIT;
}
