import { isAbsolute, relative, sep } from 'node:path';

/** `path` relative to `dir`, with forward slashes. Empty for `dir` itself, and undefined outside it. */
export function pathWithin(dir: string, path: string): string | undefined {
  const route = relative(dir, path);
  const names = route.split(sep);
  return names[0] === '..' || isAbsolute(route) ? undefined : names.join('/');
}

/** Whether `path` is `dir`, or lies in it. */
export function isWithin(dir: string, path: string): boolean {
  return pathWithin(dir, path) !== undefined;
}
