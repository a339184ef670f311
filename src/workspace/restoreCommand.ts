import { join, posix, relative } from 'node:path';
import { asCheckedOut, RECODING, withAttributes } from '../git/conversions';
import { isOn } from '../git/findRepository';
import { foldersOf, latin1 } from '../git/gitPaths';
import { editTree, mergeChanges, type MergedChanges } from '../git/mergeChanges';
import { PrivateGit } from '../git/PrivateGit';
import { type Entries, type FileChange, indexInfo, sizesOf, writeTree } from '../git/trees';
import { forShell, isPlainWord } from '../process/shellQuoted';
import type { OpenProject } from './Project';

const MAX_NAMED = 8;
/** Neither a shell nor git reads anything into such a name. */
const CONVERTING = ['text', 'eol', 'crlf', ...RECODING];

/** How to get files back. Paths are in latin1. */
export interface Restore {
  /** Plain git, for the run's directory. Absent when it would change no file. */
  command?: string;
  /** The large files that no snapshot has copied. */
  uncopied: string[];
  /** The files in which it replaces later edits, since the two conflict. */
  replaced: string[];
}

/**
 * Gives a command that makes `changes` to `files` again. The command reads what the run stores under `name`, so a
 * later call with newer files keeps the same command from overwriting them.
 */
export async function restoreCommand(
  project: OpenProject,
  name: string,
  changes: readonly FileChange[],
  files: Entries,
): Promise<Restore> {
  const { git } = project.snapshots;
  const stored = await sizesOf(
    git.runWithoutAlternate,
    changes.flatMap(({ after }) => after ?? []),
  );
  const uncopied = changes.flatMap(({ path, after }) =>
    after && !stored.has(after) && files.get(path) !== after ? path : [],
  );
  const merged = await merge(
    project,
    files,
    changes.filter(({ after }) => !after || stored.has(after)),
  );
  if (merged.changes.every(({ before, after }) => before === after)) return { uncopied, replaced: [] };

  const tree = await treeOf(git, merged.changes);
  const ref = await project.store.setRef(name, tree);
  const command =
    (await plainCommand(project, ref, merged.changes)) ??
    (await exactCommand(project, name, tree, merged.changes));

  const replaced = [
    ...merged.conflicts.filter((path) => files.has(path)),
    ...displacedBy(merged.changes, files),
  ];
  await keepReplaced(
    project,
    `${name}-replaced`,
    replaced.map((path) => ({ path, after: files.get(path) })),
  );
  return { command, uncopied, replaced };
}

/** A file that comes back takes the place of a folder of its name, and a folder that of a file. */
function displacedBy(changes: FileChange[], files: Entries): string[] {
  const named = new Set(changes.map(({ path }) => path));
  const written = changes.flatMap(({ path, after }) => (after ? path : []));
  const [folders, asFolders] = [
    new Set(written.flatMap(foldersOf)),
    new Set(written.map((path) => `${path}/`)),
  ];
  return [...files.keys()].filter(
    (file) =>
      !named.has(file) && (folders.has(`${file}/`) || foldersOf(file).some((one) => asFolders.has(one))),
  );
}

/** A restore must not be the end of the later edits that it replaces. */
async function keepReplaced(
  { repository, snapshots, store }: OpenProject,
  name: string,
  files: FileChange[],
): Promise<void> {
  const stored = await sizesOf(
    repository.git,
    files.flatMap(({ after }) => after ?? []),
  );
  const copied = files.filter(({ after = '' }) => stored.has(after));
  if (copied.length > 0) await store.setRef(name, await treeOf(snapshots.git, copied));
}

async function treeOf(git: PrivateGit, files: FileChange[]): Promise<string> {
  return editTree(git, await writeTree(git.runWithoutIndex, new Map()), files);
}

// A change may start from a commit's file, and then conflict only because git has converted that.
async function merge(
  { repository, snapshots }: OpenProject,
  files: Entries,
  changes: FileChange[],
): Promise<MergedChanges> {
  const first = await mergeChanges(snapshots.git, files, changes);
  if (first.conflicts.length === 0) return first;
  const converted: FileChange[] = [];
  for (const change of changes) {
    const { path, before } = change;
    converted.push(
      first.conflicts.includes(path)
        ? { ...change, before: await asCheckedOut(repository.git, path, before) }
        : change,
    );
  }
  return mergeChanges(snapshots.git, files, converted);
}

/** The command that is easiest to read. It does for a few plain names that git would neither convert nor delete. */
async function plainCommand(
  { repository, folder }: OpenProject,
  ref: string,
  changes: FileChange[],
): Promise<string | undefined> {
  const paths = changes.map(({ path }) => path);
  const names = paths.map((path) => posix.relative(`/${latin1(folder)}`, `/${path}`));
  const isPlain =
    names.length <= MAX_NAMED &&
    names.every(isPlainWord) &&
    changes.every(({ after }) => after) &&
    !isOn(repository.config['core.autocrlf']) &&
    (await withAttributes(repository.git, CONVERTING, paths)).size === 0;
  return isPlain ? `git restore --source=${ref} -- ${names.join(' ')}` : undefined;
}

/** A command with a git directory of its own, which converts nothing and knows only these files. */
async function exactCommand(
  { repository, folder, store }: OpenProject,
  name: string,
  tree: string,
  changes: FileChange[],
): Promise<string> {
  const { top, commonDir, objectFormat } = repository;
  const own = PrivateGit.create(top, objectFormat, {}, join(store.folder, name));
  // Its paths are relative, so that the project can be moved.
  own.write(
    'objects/info/alternates',
    `${relative(join(own.gitDir, 'objects'), join(commonDir, 'objects'))}\n`,
  );
  own.write('refs/lost', `${tree}\n`);
  await own.run(['config', 'core.worktree', relative(own.gitDir, top)]);
  // `git restore` deletes the files that are in the index and not in the source.
  const deleted = changes.flatMap(({ path, before, after }) =>
    before && !after ? { path, after: before } : [],
  );
  await own.run(['read-tree', '--empty']);
  await own.run(['update-index', '-z', '--index-info'], { input: indexInfo(deleted, own.idLength) });
  return `git --git-dir=${forShell(relative(join(top, folder), own.gitDir))} restore --source=lost :/`;
}
