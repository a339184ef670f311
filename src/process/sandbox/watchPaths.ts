import { lstatSync, readlinkSync, renameSync, symlinkSync } from 'node:fs';
import { tryRead } from '../tryRead';

/**
 * For paths that Linux cannot protect: links, and settings that are missing and can have no placeholder. The returned
 * function puts back each one that has changed, and says what it did. It deletes nothing. Other paths are left alone.
 */
export function watchPaths(paths: readonly string[]): () => string[] {
  const before = [...new Set(paths)].map((path) => ({ path, was: describe(path) }));
  const watched = before.filter(({ was }) => was !== PLAIN);
  return () =>
    watched
      .filter(({ path, was }) => describe(path) !== was)
      .map(({ path, was }) => {
        const aside = `${path}.from-sandbox-${Date.now()}`;
        const isMoved = describe(path) !== undefined;
        const problem = `The setting ${path} changed while a confined command ran`;
        try {
          if (isMoved) renameSync(path, aside);
          if (was !== undefined) symlinkSync(was as string, path);
          return `${problem}, and was put back.${isMoved ? ` What stood there is now ${aside}` : ''}`;
        } catch {
          return `${problem}, and cannot be put back. Look at it before you use that folder.`;
        }
      });
}

const PLAIN = Symbol('a file or a folder');

/** A link's target. Undefined if there is nothing. */
function describe(path: string): string | typeof PLAIN | undefined {
  return tryRead(() => (lstatSync(path).isSymbolicLink() ? readlinkSync(path) : PLAIN));
}
