import { lstatSync, readlinkSync, renameSync, symlinkSync } from 'node:fs';
import { tryRead } from '../tryRead';

const PLAIN = Symbol('a file or a folder');

/** A link's target, or undefined if there is nothing. */
type State = string | typeof PLAIN | undefined;

/** The earliest watch of a path decides, since a later command may start after another has changed it. */
const watches = new Set<Map<string, State>>();

/**
 * For paths that Linux cannot protect: links, and missing settings that can have no placeholder. The returned function
 * puts back each one that has changed, and says what it did. It deletes nothing, and leaves other paths alone.
 */
export function watchPaths(paths: readonly string[]): () => string[] {
  const firstState = (path: string): State => {
    const earlier = [...watches].find((other) => other.has(path));
    return earlier ? earlier.get(path) : readState(path);
  };
  const watch = new Map<string, State>(paths.map((path) => [path, firstState(path)]));
  watches.add(watch);
  return () => {
    watches.delete(watch);
    return [...watch].flatMap(([path, was]) =>
      was === PLAIN || was === readState(path) ? [] : putBack(path, was),
    );
  };
}

function putBack(path: string, target: string | undefined): string {
  const aside = readState(path) !== undefined && `${path}.from-sandbox-${Date.now()}`;
  const problem = `The setting ${path} changed while a confined command ran`;
  try {
    if (aside) renameSync(path, aside);
    if (target !== undefined) symlinkSync(target, path);
    return `${problem}, and was put back.${aside ? ` If the change was yours, take it from ${aside}` : ''}`;
  } catch {
    return `${problem}, and cannot be put back. Look at it before you use that folder.`;
  }
}

function readState(path: string): State {
  return tryRead(() => (lstatSync(path).isSymbolicLink() ? readlinkSync(path) : PLAIN));
}
