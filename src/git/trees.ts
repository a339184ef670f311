import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { HarnessError } from '../events/HarnessError';
import { assertNoMismatch } from './assertions';
import type { Git } from './git';
import { isUnder, joinRecords, splitRecords, toGitPath } from './gitPaths';
import { findObjects } from './objects';
import type { PrivateGit } from './PrivateGit';

const DIFF_TREES = [
  'diff-tree',
  '--stdin',
  '-r',
  '-z',
  '--no-renames',
  '--no-abbrev',
  '--ignore-submodules=none',
];

/** The files of a git tree, by their latin1 paths. An entry is a mode and an object id: `100644 e69de29…`. */
export type Entries = ReadonlyMap<string, string>;

/** How one path differs between two trees. A side that lacks the file has no entry. */
export interface FileChange {
  path: string;
  before?: string;
  after?: string;
}

/** Two snapshots of the user's files. */
export interface Change {
  from: string;
  to: string;
  /** If set, the absolute paths of the files that count, as they are on disk. The snapshots then say nothing. */
  only?: readonly string[];
}

/** The object id in an entry. */
export function objectId(entry: string): string {
  return entry.slice(7);
}

/** The entry with another object id, which may be the output of git. */
export function withId(entry: string, id: Buffer | string): string {
  return entry.slice(0, 7) + String(id).trim();
}

export function isRegularFile(entry: string | undefined): entry is string {
  return entry?.startsWith('100') === true;
}

export function isSubmodule(entry: string | undefined): boolean {
  return entry?.startsWith('160000') === true;
}

/** The tree that each git has read last. Successive trees differ in few files. */
const lastRead = new WeakMap<Git, { tree: string; entries: Entries }>();

/** The files of the tree or commit with this id, in no particular order. */
export async function readTree(git: Git, tree: string): Promise<Entries> {
  const last = lastRead.get(git);
  if (last?.tree === tree) return last.entries;
  // `git gc` may have removed the last one.
  const changes = last && (await allChangesBetween(git, last.tree, tree).catch(() => undefined));
  const entries = changes
    ? withChanges(last.entries, changes)
    : parseEntries(await git(['ls-tree', '-r', '-z', tree]), / [a-z]+(?= )/);
  lastRead.set(git, { tree, entries });
  return entries;
}

function withChanges(entries: Entries, changes: readonly FileChange[]): Entries {
  const result = new Map(entries);
  for (const { path, after } of changes) {
    if (after) result.set(path, after);
    else result.delete(path);
  }
  return result;
}

/** The paths whose entries differ, or that only one side has. */
export function findDifferences(before: Entries, after: Entries): string[] {
  const paths: string[] = [];
  for (const [path, entry] of before) if (after.get(path) !== entry) paths.push(path);
  for (const path of after.keys()) if (!before.has(path)) paths.push(path);
  return paths;
}

/** The files of the index that `git` uses. */
export async function readIndex(git: Git): Promise<Entries> {
  return parseEntries(await git(['ls-files', '-z', '--stage']), / \d$/);
}

/** `extraField` matches what the listing has besides the mode and the id: the type, or the stage. */
function parseEntries(listing: Buffer, extraField: RegExp): Entries {
  const entries = new Map<string, string>();
  for (const record of splitRecords(listing)) {
    const tab = record.indexOf('\t');
    entries.set(record.slice(tab + 1), record.slice(0, tab).replace(extraField, ''));
  }
  return entries;
}

/** Makes a tree with no index, at the cost of a git command for each folder. */
export async function writeTree(git: Git, entries: Entries): Promise<string> {
  const records: string[] = [];
  const folders = new Map<string, Map<string, string>>();
  for (const [path, entry] of entries) {
    const [name = '', ...rest] = path.split('/');
    if (rest.length > 0)
      folders.set(name, (folders.get(name) ?? new Map<string, string>()).set(rest.join('/'), entry));
    else records.push(`${entry.replace(' ', isSubmodule(entry) ? ' commit ' : ' blob ')}\t${name}`);
  }
  for (const [name, inner] of folders) records.push(`040000 tree ${await writeTree(git, inner)}\t${name}`);
  const tree = await git(['mktree', '-z', '--missing'], { input: joinRecords(records) });
  return String(tree).trim();
}

/** The files and links that differ between two trees. It reads no content, and leaves out submodules. */
export async function changesBetween(git: Git, from: string, to: string): Promise<FileChange[]> {
  const unlessSubmodule = (entry?: string): string | undefined => (isSubmodule(entry) ? undefined : entry);
  return (await allChangesBetween(git, from, to))
    .map(({ path, before, after }) => ({
      path,
      before: unlessSubmodule(before),
      after: unlessSubmodule(after),
    }))
    .filter(({ before, after }) => before !== after);
}

/** `changesBetween`, with submodules. */
export async function allChangesBetween(git: Git, from: string, to: string): Promise<FileChange[]> {
  if (from === to) return [];
  const trees = await findObjects(git, [`${from}^{tree}`, `${to}^{tree}`]);
  if (trees.includes(undefined)) throw new HarnessError('GIT_FAILED', `bad object ${trees[0] ? to : from}`);
  const listing = await git(DIFF_TREES, {
    input: `${trees.map((tree) => tree?.id).join(' ')}\n`,
    isQuery: true,
  });
  const entry = (mode = '', id = ''): string | undefined => (mode === '000000' ? undefined : `${mode} ${id}`);
  return [...listing.toString('latin1').matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0/g)].map(
    ([, oldMode, newMode, oldId, newId, path = '']) => ({
      path,
      before: entry(oldMode, oldId),
      after: entry(newMode, newId),
    }),
  );
}

/** The input of `update-index --index-info` that gives each path its entry `after`, or removes it. */
export function formatIndexInfo(changes: readonly FileChange[], idLength: number): Buffer {
  return joinRecords(changes.map(({ path, after }) => `${after ?? `0 ${'0'.repeat(idLength)}`}\t${path}`));
}

/** The size in bytes of each of these entries whose content is stored. */
export async function readSizes(git: Git, wanted: (string | undefined)[]): Promise<Map<string, number>> {
  const entries = wanted.filter((entry) => entry !== undefined);
  const objects = await findObjects(git, entries.map(objectId));
  return new Map(entries.flatMap((entry, at) => (objects[at] ? [[entry, objects[at].size] as const] : [])));
}

/** Returns `tree` with new content in those of these files, by their absolute paths, that it has. */
export async function withContents(
  git: PrivateGit,
  tree: string,
  contents: ReadonlyMap<string, Buffer>,
): Promise<string> {
  const files = await readTree(git.runWithoutIndex, tree);
  const changes: FileChange[] = [];
  for (const [file, input] of contents) {
    const path = toGitPath(git.workTree, file) ?? '';
    const before = files.get(path);
    if (before)
      changes.push({
        path,
        after: withId(before, await git.run(['hash-object', '-w', '--stdin'], { input })),
      });
  }
  return editTree(git, tree, changes);
}

/** Returns `tree` with each path set to its entry `after`, or removed. */
export async function editTree(
  git: PrivateGit,
  tree: string,
  changes: readonly FileChange[],
): Promise<string> {
  if (changes.length === 0) return tree;
  const env = { GIT_INDEX_FILE: join(git.gitDir, `edit-${randomUUID()}`) };
  try {
    await git.run(['read-tree', tree], { env });
    await git.run(['update-index', '-z', '--index-info'], {
      env,
      input: formatIndexInfo(changes, git.idLength),
    });
    const result = await git.writeTree(env);

    const wanted = new Map(changes.map(({ path, after }) => [path, after]));
    const isDisplaced = (path: string): boolean =>
      changes.some((change) => change.after && (isUnder(path, change.path) || isUnder(change.path, path)));
    const wrong = (await changesBetween(git.runWithoutIndex, tree, result)).flatMap(({ path, after }) =>
      (wanted.has(path) ? wanted.get(path) === after : !after && isDisplaced(path)) ? [] : path,
    );
    assertNoMismatch("Git's merge", wrong);
    return result;
  } finally {
    rmSync(env.GIT_INDEX_FILE, { force: true });
  }
}
