// Reads a repository with plain file operations and git.
import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { git } from '../support/folders';
import { LARGE_SIZE, SECRET } from './steps';

const linesOf = (text: string) => text.split('\n').filter(Boolean);

/** The files and links under a folder. It does not follow links. */
function pathsIn(dir, folder = ''): string[] {
  return readdirSync(join(dir, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (path === '.git' || path === '.harness') return [];
    return entry.isDirectory() ? pathsIn(dir, path) : [path];
  });
}

function describeFile(path) {
  const stats = lstatSync(path);
  if (stats.isSymbolicLink()) return `link to ${readlinkSync(path)}`;
  const bytes = readFileSync(path);
  const content =
    bytes.length < LARGE_SIZE ? bytes.toString('latin1') : createHash('sha1').update(bytes).digest('hex');
  return `${stats.mode & 0o100 ? 'executable' : 'file'}: ${content}`;
}

/** Every file on disk, ignored ones included, with its bytes and run bit or its link target. */
export const filesOf = (dir) =>
  Object.fromEntries(pathsIn(dir).map((path) => [path, describeFile(join(dir, path))]));

/** What is staged: each path with its mode and blob. */
export const indexOf = (dir) => linesOf(git(dir, 'ls-files', '--stage'));

/** The commits after `base`, sorted by subject. The blob of tasks.md depends on their order, so its lines stand in. */
export function commitsOf(dir, base) {
  const show = (commit, ...args) => linesOf(git(dir, 'show', '--format=', commit, ...args));
  return linesOf(git(dir, 'log', '--format=%H', `${base}..`))
    .map((commit) => ({
      subject: git(dir, 'show', '-s', '--format=%s', commit).trim(),
      changes: show(commit, '--raw', '--no-renames', '--no-abbrev', '--', ':!tasks.md'),
      tick: show(commit, '--', 'tasks.md').filter((line) => /^[-+](?!--|\+\+)/.test(line)),
    }))
    .sort((a, b) => a.subject.localeCompare(b.subject));
}

/** The places that hold the secret or the large file. Objects count whether or not anything refers to them. */
export function leaksOf(dir) {
  const objects = (format) => git(dir, 'cat-file', '--batch-all-objects', format);
  if (linesOf(objects('--batch-check=%(objectsize)')).some((size) => Number(size) >= LARGE_SIZE)) {
    return ['the large file is in .git'];
  }
  const runs = join(dir, '.harness');
  return [
    ...(objects('--batch').includes(SECRET) ? ['.git'] : []),
    ...pathsIn(runs).filter((path) => describeFile(join(runs, path)).includes(SECRET)),
  ].map((place) => `the secret is in ${place}`);
}
