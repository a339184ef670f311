import { join, posix, relative } from 'node:path';
import { asCheckedOut, filterByAttributes, filterUncommitted, RECODING } from '../git/conversions';
import { outputOrEmpty } from '../git/git';
import { parentFolders, toLatin1 } from '../git/gitPaths';
import { mergeChanges, type MergedChanges } from '../git/merge';
import { PrivateGit } from '../git/PrivateGit';
import { isAncestor, isEnabled, readBranch } from '../git/repository';
import {
  changesBetween,
  editTree,
  type Entries,
  type FileChange,
  formatIndexInfo,
  readSizes,
  writeTree,
} from '../git/trees';
import { forShell, isPlainWord } from '../process/shellQuoted';
import type { OpenProject } from './Project';

const MAX_NAMED = 8;
const CONVERTING = ['text', 'eol', 'crlf', ...RECODING];

/** How to get files back. Paths are in latin1. */
export interface FileRestore {
  /** A git command to run in the run's directory. Absent if it would change no file. */
  command?: string;
  /** The large files that no snapshot has copied. */
  uncopied: string[];
  /** The files whose later edits the command overwrites, since they conflict. */
  replaced: string[];
}

/**
 * Prepares a command that reapplies `changes` to `files`. The command reads what the run stores under `name`, so
 * calling this again with newer files keeps the same command from overwriting them.
 */
export async function prepareFileRestore(
  project: OpenProject,
  name: string,
  changes: readonly FileChange[],
  files: Entries,
): Promise<FileRestore> {
  const { git } = project.snapshots;
  const entries = changes.map(({ after }) => after);
  const stored = await readSizes(git.runWithoutAlternate, entries);
  const uncopied = changes.flatMap(({ path, after }) =>
    after && !stored.has(after) && files.get(path) !== after ? path : [],
  );
  const restorable = changes.filter(({ after }) => !after || stored.has(after));
  const merged = await mergeWithConversions(project, files, restorable);
  if (merged.changes.every(({ before, after }) => before === after)) return { uncopied, replaced: [] };

  const tree = await makeTree(git, merged.changes);
  const ref = await project.store.setRef(name, tree);
  const command =
    (await formatPlainCommand(project, ref, merged.changes)) ??
    (await prepareExactCommand(project, name, tree, merged.changes));

  const conflicting = merged.conflicts.filter((path) => files.has(path));
  const replaced = [...conflicting, ...findDisplaced(merged.changes, files)];
  const laterEdits = replaced.map((path) => ({ path, after: files.get(path) }));
  await keepReplaced(project, `${name}-replaced`, laterEdits);
  return { command, uncopied, replaced };
}

/** The files that are in the way: a restored file replaces a folder of its name, and a folder replaces a file. */
function findDisplaced(changes: FileChange[], files: Entries): string[] {
  const named = new Set(changes.map(({ path }) => path));
  const written = changes.flatMap(({ path, after }) => (after ? path : []));
  const folders = new Set(written.flatMap(parentFolders));
  const asFolders = new Set(written.map((path) => `${path}/`));
  return [...files.keys()].filter(
    (file) =>
      !named.has(file) && (folders.has(`${file}/`) || parentFolders(file).some((one) => asFolders.has(one))),
  );
}

/** Keeps the edits that a restore overwrites under a ref, so that they are not lost. */
async function keepReplaced(
  { repository, snapshots, store }: OpenProject,
  name: string,
  files: FileChange[],
): Promise<void> {
  const entries = files.map(({ after }) => after);
  const stored = await readSizes(repository.git, entries);
  const copied = files.filter(({ after = '' }) => stored.has(after));
  if (copied.length > 0) await store.setRef(name, await makeTree(snapshots.git, copied));
}

async function makeTree(git: PrivateGit, files: FileChange[]): Promise<string> {
  return editTree(git, await writeTree(git.runWithoutIndex, new Map()), files);
}

// A change may start from a committed file, and then conflict only because git converts that file.
async function mergeWithConversions(
  { repository, snapshots }: OpenProject,
  files: Entries,
  changes: FileChange[],
): Promise<MergedChanges> {
  const first = await mergeChanges(snapshots.git, files, changes);
  if (first.conflicts.length === 0) return first;
  const converted: FileChange[] = [];
  for (const change of changes) {
    const { path, before } = change;
    if (!first.conflicts.includes(path)) converted.push(change);
    else converted.push({ ...change, before: await asCheckedOut(repository.git, path, before) });
  }
  return mergeChanges(snapshots.git, files, converted);
}

/** The most readable command. It works only for a few plain names that git would neither convert nor delete. */
async function formatPlainCommand(
  { repository, folder }: OpenProject,
  ref: string,
  changes: FileChange[],
): Promise<string | undefined> {
  const paths = changes.map(({ path }) => path);
  const names = paths.map((path) => posix.relative(`/${toLatin1(folder)}`, `/${path}`));
  const isPlain =
    names.length <= MAX_NAMED &&
    names.every(isPlainWord) &&
    changes.every(({ after }) => after) &&
    !isEnabled(repository.config['core.autocrlf']) &&
    (await filterByAttributes(repository.git, CONVERTING, paths)).size === 0;
  return isPlain ? `git restore --source=${ref} -- ${names.join(' ')}` : undefined;
}

/** A command with a git directory of its own, which converts nothing and knows only these files. */
async function prepareExactCommand(
  { repository, folder, store }: OpenProject,
  name: string,
  tree: string,
  changes: FileChange[],
): Promise<string> {
  const { top, commonDir, objectFormat } = repository;
  const git = PrivateGit.create(top, objectFormat, {}, join(store.folder, name));
  // Relative paths, so that the project can be moved.
  const objects = relative(join(git.gitDir, 'objects'), join(commonDir, 'objects'));
  git.write('objects/info/alternates', `${objects}\n`);
  git.write('refs/lost', `${tree}\n`);
  await git.run(['config', 'core.worktree', relative(git.gitDir, top)]);
  // `git restore` deletes the files that are in the index and not in the source.
  const deleted = changes.flatMap(({ path, before, after }) =>
    before && !after ? { path, after: before } : [],
  );
  await git.run(['read-tree', '--empty']);
  await git.run(['update-index', '-z', '--index-info'], { input: formatIndexInfo(deleted, git.idLength) });
  return `git --git-dir=${forShell(relative(join(top, folder), git.gitDir))} restore --source=lost :/`;
}

/** The commits that HEAD was at and is at now. `branch` is the one that it was on. */
interface HeadMove {
  earlier: string;
  branch?: string;
  now: string;
}

/** How to get commits back. */
export interface CommitRestore {
  command: string;
  /** What those commits change. */
  changes: FileChange[];
  /** `false` if the command leaves the files as they are, since some that it would write have been edited. */
  writesFiles: boolean;
}

/**
 * Prepares a command that restores the commits which HEAD has left, unless newer commits change the same files. The
 * command reads the run's ref `name`.
 */
export async function prepareCommitRestore(
  { repository: { git }, store }: OpenProject,
  name: string,
  { earlier, branch, now }: HeadMove,
  files: Entries,
): Promise<CommitRestore | undefined> {
  const canSwitchBack =
    branch &&
    branch !== (await readBranch(git)) &&
    (await outputOrEmpty(git(['rev-parse', `refs/heads/${branch}`]))) === earlier;
  const base = canSwitchBack ? now : await outputOrEmpty(git(['merge-base', now, earlier]));
  if (!base) return undefined;
  const changes = await changesBetween(git, base, earlier);
  const edits = changes.map(({ path, before }) => ({ path, before, after: files.get(path) }));
  const writesFiles = (await filterUncommitted(git, edits)).length === 0;
  if (canSwitchBack && writesFiles)
    return { command: `git switch ${forShell(branch)}`, changes, writesFiles };
  if (!writesFiles && !(await isAncestor(git, now, earlier))) return undefined;

  const verb = writesFiles ? `merge ${base === now ? '--ff-only' : '--no-edit'}` : 'reset --quiet';
  return { command: `git ${verb} ${await store.setRef(name, earlier)}`, changes, writesFiles };
}
