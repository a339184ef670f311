import { existsSync, mkdirSync, readFileSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { currentScope } from '../scope/Scope';
import { tryRead } from './tryRead';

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

/** Whether a path leads to a folder that can be entered. It never throws, whatever the path holds. */
export function isFolder(path: string): boolean {
  return existsSync(`${path}/.`);
}

/** A folder and all those above it, outermost first. */
export function foldersDownTo(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [...foldersDownTo(dirname(folder)), folder];
}

/** A path with its links resolved, or as it is if it leads nowhere. */
export function toReal(path: string): string {
  return tryRead(() => realpathSync(path)) ?? path;
}

/** The prefix of a run's temporary files, by which those of a killed run can be found. */
export function tempPrefix(runId = currentScope()?.run.id ?? 'no-run'): string {
  return resolve(tmpdir(), `harness-${runId}-`);
}

/** The top of the temporary checkout that a path lies in, if any. */
export function findCheckout(path: string): string | undefined {
  return /^.*\/harness-[\da-f-]{36}-worktree-\w+\/[^/]+/.exec(path)?.[0];
}

/** The folder of a project's journals, locks and saved patches. */
export function runsPath(cwd: string): string {
  return join(cwd, '.harness', 'runs');
}

/** Makes a folder under a project's `.harness/runs`, which ignores itself in git. */
export function runsFolder(cwd: string, name: string): string {
  const runs = runsPath(cwd);
  mkdirSync(join(runs, name), { recursive: true });
  const ignore = join(runs, '.gitignore');
  if (!statSync(ignore, { throwIfNoEntry: false })?.size) writeFileSync(ignore, '*\n');
  return join(runs, name);
}

/** A file's text, or '' if it cannot be read. */
export function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}
