// Paths from git are held in latin1, since a name may be any bytes.
import { existsSync, realpathSync } from 'node:fs';
import { pathWithin } from '../process/paths';

const MAX_SHOWN = 5;

export function toLatin1(path: string): string {
  return Buffer.from(path).toString('latin1');
}

/** Decodes a latin1 path for display. */
export function fromLatin1(path: string): string {
  return Buffer.from(path, 'latin1').toString();
}

/** The absolute form of a latin1 path under `dir`, for `node:fs`. */
export function toFsPath(dir: string, path: string): Buffer | string {
  // Most paths are ASCII, and a snapshot converts every one.
  if (!/[\x80-\xff]/.test(path)) return `${dir}/${path}`;
  return Buffer.from(`${toLatin1(dir)}/${path}`, 'latin1');
}

/** Whether `path` is `folder`, or inside it. */
export function isUnder(folder: string, path: string): boolean {
  return folder === '' || `${path}/`.startsWith(`${folder}/`);
}

/** The folders that a path lies in, outermost first. Each ends in a slash. */
export function parentFolders(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1));
}

/** A latin1 path in git's own quotes, for input that has no `-z`. The result is ASCII. */
export function quotePath(path: string): string {
  const octal = (byte: string): string => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`;
  return `"${path.replace(/[^ -~]|["\\]/g, octal)}"`;
}

/** The input of a git command that has `-z`. */
export function joinRecords(records: Iterable<string>): Buffer {
  return Buffer.from([...records].map((record) => `${record}\0`).join(''), 'latin1');
}

/** The output of a git command that has `-z`. */
export function splitRecords(output: Buffer): string[] {
  return output.toString('latin1').split('\0').slice(0, -1);
}

/** The first few of some latin1 paths, for a message. */
export function formatPaths(paths: readonly string[]): string {
  const more = paths.length > MAX_SHOWN ? ` and ${paths.length - MAX_SHOWN} more` : '';
  return `${paths.slice(0, MAX_SHOWN).map(fromLatin1).join(', ')}${more}`;
}

/** The latin1 path from the top of a repository to the file that `path` leads to, if that is inside. */
export function toGitPath(top: string, path: string): string | undefined {
  const inside = pathWithin(top, existsSync(path) ? realpathSync(path) : path);
  return inside && toLatin1(inside);
}
