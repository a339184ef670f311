// Merges that go file by file and need no patch, so files of any size can take part.
import { randomUUID } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isUnder } from './gitPaths';
import { mismatchError } from './mismatchError';
import type { PrivateGit } from './PrivateGit';
import { changesBetween, type Entries, type FileChange, idOf, indexInfo, isRegularFile } from './trees';

/** What each path becomes. The paths that conflict are in `changes` too, as their change left them. */
export interface MergedChanges {
  changes: FileChange[];
  conflicts: string[];
}

/** Makes each change to `files`, which may have changed otherwise. No file on disk changes. */
export async function mergeChanges(
  git: PrivateGit,
  files: Entries,
  changes: readonly FileChange[],
): Promise<MergedChanges> {
  const merged: MergedChanges = { changes: [], conflicts: [] };
  for (const { path, before, after } of changes) {
    const present = files.get(path);
    const isPlain = present === before || present === after;
    const result = isPlain ? undefined : await mergeEntries(git, present, before, after);
    if (!isPlain && !result) merged.conflicts.push(path);
    merged.changes.push({ path, before: present, after: result ?? after });
  }
  return merged;
}

/** `tree`, with each path given its entry `after`, or removed. */
export async function editTree(
  git: PrivateGit,
  tree: string,
  changes: readonly FileChange[],
): Promise<string> {
  if (changes.length === 0) return tree;
  const env = { GIT_INDEX_FILE: join(git.gitDir, `edit-${randomUUID()}`) };
  try {
    await git.run(['read-tree', tree], { env });
    await git.run(['update-index', '-z', '--index-info'], { env, input: indexInfo(changes, git.idLength) });
    const result = await git.writeTree(env);

    const wanted = new Map(changes.map(({ path, after }) => [path, after]));
    const isDisplaced = (path: string): boolean =>
      changes.some((change) => change.after && (isUnder(path, change.path) || isUnder(change.path, path)));
    const wrong = (await changesBetween(git.runWithoutIndex, tree, result)).flatMap(({ path, after }) =>
      (wanted.has(path) ? wanted.get(path) === after : !after && isDisplaced(path)) ? [] : path,
    );
    if (wrong.length > 0) throw mismatchError("Git's merge", wrong);
    return result;
  } finally {
    rmSync(env.GIT_INDEX_FILE, { force: true });
  }
}

/**
 * The id that a three-way merge of one side, the base and the other side gives, with no index. It has none to
 * give for a conflict, a binary file, or content that is not stored.
 */
export async function mergeBlobs(git: PrivateGit, ids: readonly string[]): Promise<string | undefined> {
  const files = ids.map(() => join(git.gitDir, `version-${randomUUID()}`));
  let input: Buffer;
  try {
    for (const [at, id] of ids.entries())
      writeFileSync(files[at] as string, await git.runWithoutIndex(['cat-file', 'blob', id]));
    input = await git.runWithoutIndex(['merge-file', '--stdout', ...files]);
  } catch {
    return undefined;
  } finally {
    for (const file of files) rmSync(file, { force: true });
  }
  return String(await git.runWithoutAlternate(['hash-object', '-w', '--stdin'], { input })).trim();
}

async function mergeEntries(
  git: PrivateGit,
  present?: string,
  before?: string,
  after?: string,
): Promise<string | undefined> {
  if (!isRegularFile(present) || !isRegularFile(before) || !isRegularFile(after)) return undefined;
  const pick = (part: (entry: string) => string): string | undefined => {
    if (part(before) === part(after)) return part(present);
    return [part(before), part(after)].includes(part(present)) ? part(after) : undefined;
  };
  const id = pick(idOf) ?? (await mergeBlobs(git, [present, before, after].map(idOf)));
  return id && `${pick((entry) => entry.slice(0, 6))} ${id}`;
}
