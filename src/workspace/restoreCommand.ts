// The commands that a run gives for getting work back. Plain git runs them, from the run's directory.
import { posix } from 'node:path';
import { uncommittedOf } from './filesToCommit';
import { git } from './git';
import { joinRecords, latin1, splitRecords } from './gitPaths';
import { editTree, mergeChanges } from './mergeChanges';
import type { OpenProject } from './Project';
import { changesBetween, type Entries, type FileChange, sizesOf, writeTree } from './trees';

const MAX_NAMED = 8;
/** Neither a shell nor git reads anything into such a name. */
const PLAIN = /^[\w./][\w./+@-]*$/;

/** Paths are in latin1. */
export interface Restore {
  /** Absent when it would change no file. */
  command?: string;
  /** The large files that no snapshot has copied. */
  uncopied: string[];
  /** The files in which it replaces later edits, since the two conflict. */
  replaced: string[];
}

/**
 * Gives a command that makes `changes` to `files` again. The command reads the run's ref `name`, so a later call
 * with newer files keeps the same command from overwriting them.
 */
export async function restoreCommand(
  { repository, folder, snapshots, store }: OpenProject,
  name: string,
  changes: readonly FileChange[],
  files: Entries,
): Promise<Restore> {
  const stored = await sizesOf(
    snapshots.git.runWithoutAlternate,
    changes.flatMap(({ after }) => after ?? []),
  );
  const uncopied = changes.flatMap(({ path, after }) =>
    after && !stored.has(after) && files.get(path) !== after ? path : [],
  );
  // `git restore` deletes only a file that it tracks, and refuses all if it is given another.
  const tracked = new Set(splitRecords(await git(repository.top, ['ls-files', '-z'])));
  const possible = changes.filter(({ path, after }) => (after ? stored.has(after) : tracked.has(path)));
  const merged = await mergeChanges(snapshots.git, files, possible);
  if (merged.changes.every(({ before, after }) => before === after)) return { uncopied, replaced: [] };

  const empty = await writeTree(snapshots.git.runWithoutIndex, new Map());
  const ref = await store.setRef(name, await editTree(snapshots.git, empty, merged.changes));
  const names = possible.map(({ path }) => posix.relative(`/${latin1(folder)}`, `/${path}`));
  const listed = (): string => {
    const file = store.write(name, joinRecords(possible.map(({ path }) => `:(top,literal)${path}`)));
    return `--pathspec-file-nul --pathspec-from-file=${forShell(posix.relative(posix.join(repository.top, folder), file))}`;
  };
  const isShort = names.length <= MAX_NAMED && names.every((one) => PLAIN.test(one));
  const command = `git restore --source=${ref} ${isShort ? `-- ${names.join(' ')}` : listed()}`;
  return { command, uncopied, replaced: merged.conflicts.filter((path) => files.has(path)) };
}

/**
 * Gives a command that takes HEAD from the commit `now` back to `earlier`, and the files as it will leave them.
 * There is none if `now` has other commits, or if a file in the way has been edited.
 */
export async function returnCommand(
  { repository: { top }, snapshots, store }: OpenProject,
  name: string,
  { earlier, now }: Record<'earlier' | 'now', string>,
  files: Entries,
): Promise<{ command: string; changes: FileChange[] } | undefined> {
  const changes = await changesBetween(snapshots.git.runWithoutIndex, now, earlier);
  const edited = changes.map(({ path, before }) => ({ path, before, after: files.get(path) }));
  if ((await uncommittedOf(top, edited)).length > 0) return undefined;
  const branches = await git(top, [
    'for-each-ref',
    `--points-at=${earlier}`,
    '--format=%(refname:lstrip=2)',
    'refs/heads',
  ]);
  const [branch] = String(branches).split('\n');
  if (branch) return { command: `git switch ${forShell(branch)}`, changes };
  if (!(await isAncestor(top, now, earlier))) return undefined;
  return { command: `git merge --ff-only ${await store.setRef(name, earlier)}`, changes };
}

/** False also where either is no commit. */
export function isAncestor(top: string, commit: string, of: string): Promise<boolean> {
  return git(top, ['merge-base', '--is-ancestor', commit, of]).then(
    () => true,
    () => false,
  );
}

function forShell(text: string): string {
  return PLAIN.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
