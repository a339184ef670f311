import { existsSync, realpathSync } from 'node:fs';
import { isAbsolute, relative, sep } from 'node:path';
import { latin1 } from './gitPaths';

/** `path` relative to `dir`, with forward slashes. Empty for `dir` itself, and undefined outside it. */
export function pathWithin(dir: string, path: string): string | undefined {
  const route = relative(dir, path);
  const names = route.split(sep);
  return names[0] === '..' || isAbsolute(route) ? undefined : names.join('/');
}

/** The latin1 path from the top of a repository to the file that `path` leads to, if that is inside. */
export function gitPathOf(top: string, path: string): string | undefined {
  const inside = pathWithin(top, existsSync(path) ? realpathSync(path) : path);
  return inside && latin1(inside);
}
