import { assertNoMismatch, assertWithinSizeLimit } from './assertions';
import { filterUncommitted } from './conversions';
import { Disk } from './Disk';
import type { Git } from './git';
import { fromLatin1, isUnder, joinRecords, parentFolders, toGitPath } from './gitPaths';
import { mergeChanges } from './merge';
import type { OpenFolder } from './openSnapshots';
import type { PrivateGit } from './PrivateGit';
import { declaredSubmodules, filterIgnored, GITMODULES, listSparsePaths, readSubmodules } from './repository';
import {
  type Change,
  changesBetween,
  type Entries,
  type FileChange,
  findDifferences,
  formatIndexInfo,
  isSubmodule,
  objectId,
  readIndex,
  readTree,
} from './trees';

/**
 * Adds to the index of `commitGit`, which holds `head`, the files that `changes` touched, as they are on disk now, but
 * without the user's uncommitted edits. `mixed` has the latin1 paths in which those edits could not be left out.
 */
export async function stageChanges(
  project: OpenFolder,
  commitGit: Git,
  head: string,
  changes: readonly Change[],
): Promise<{ isEmpty: boolean; mixed: string[] }> {
  const { top, git: userGit } = project.repository;
  const committed = await readTree(userGit, head);
  const { files, submodules } = await selectFiles(project, changes, committed);
  const edits = files.map(({ path, before }) => ({ path, before: committed.get(path), after: before }));
  const uncommitted = await filterUncommitted(userGit, edits);
  const paths = [...files.map(({ path }) => path), ...submodules];

  const disk = new Disk(top);
  // A flag from an earlier commit can hide a file from git. The confirmation sees that only in a file with no such edits.
  const unflagged = uncommitted.map(({ path, before }) => ({ path, after: before }));
  if (unflagged.length > 0) await setEntries(commitGit, unflagged, project.snapshots.git.idLength);
  const stamps = new Map(paths.map((path) => [path, disk.stamp(path)]));
  await stageFromDisk(commitGit, top, paths, submodules);
  const mixed = await unstageEdits(project.snapshots.git, commitGit, committed, uncommitted);

  const staged = await readIndex(commitGit);
  const changed = new Set(findDifferences(committed, staged));
  const partial = new Set(uncommitted.map(({ path }) => path));
  await confirmStaging(commitGit, { top, stamps, partial, staged, changed });
  return { isEmpty: changed.size === 0, mixed };
}

async function stageFromDisk(
  commitGit: Git,
  top: string,
  paths: string[],
  submodules: string[],
): Promise<void> {
  const disk = new Disk(top);
  const exists = (path: string): boolean =>
    disk.file(path) !== undefined || (submodules.includes(path) && disk.isRepository(path));
  const update = async (flags: string[], some: string[]): Promise<unknown> =>
    some.length > 0 && commitGit(['update-index', ...flags, '-z', '--stdin'], { input: joinRecords(some) });
  const deleted = paths.filter((path) => !exists(path));
  await update(['--force-remove'], deleted);
  await update(['--add', '--remove', '--replace'], paths.filter(exists));
}

/** Takes the user's uncommitted edits back out of the staged files. Returns the files in which that conflicts. */
async function unstageEdits(
  git: PrivateGit,
  commitGit: Git,
  committed: Entries,
  uncommitted: FileChange[],
): Promise<string[]> {
  if (uncommitted.length === 0) return [];
  const staged = await readIndex(commitGit);
  const work = uncommitted.map(({ path, after }) => ({ path, before: after, after: staged.get(path) }));
  const { changes, conflicts } = await mergeChanges(git, committed, work);
  await setEntries(commitGit, changes, git.idLength);
  return conflicts;
}

function setEntries(commitGit: Git, changes: readonly FileChange[], idLength: number): Promise<Buffer> {
  return commitGit(['update-index', '-z', '--index-info'], { input: formatIndexInfo(changes, idLength) });
}

/** The changed files and submodules that `git add` would accept. */
async function selectFiles(
  { repository: { top, git: userGit }, snapshots }: OpenFolder,
  changes: readonly Change[],
  committed: Entries,
): Promise<{ files: FileChange[]; submodules: string[] }> {
  const disk = new Disk(top);
  const changed = await netChanges(snapshots.git, changes);

  // Snapshots hold a new submodule as plain files.
  const declared = await declaredSubmodules(top);
  const present = declared.filter((folder) => disk.isRepository(folder));
  const findSubmodule = (path: string): string | undefined =>
    present.find((folder) => path.startsWith(`${folder}/`));
  const submodules = new Set(changed.flatMap(({ path }) => findSubmodule(path) ?? []));
  const declaration = changed.find(({ path }) => path === GITMODULES);
  if (declaration) {
    const earlier = declaration.before
      ? await readSubmodules(userGit, `--blob=${objectId(declaration.before)}`)
      : [];
    for (const folder of present) if (!earlier.includes(folder)) submodules.add(folder);
    for (const folder of earlier)
      if (!declared.includes(folder) && isSubmodule(committed.get(folder))) submodules.add(folder);
  }

  const plain = changed.filter(({ path }) => !findSubmodule(path));
  const isAnyMissing = plain.some(({ path }) => !disk.file(path));
  const hidden = isAnyMissing ? await listSparsePaths(userGit) : new Set();
  const untracked = plain.flatMap(({ path }) => (!committed.has(path) && disk.file(path) ? path : []));
  const ignored = await filterIgnored(userGit, untracked);
  const isLeftOut = (path: string): boolean =>
    disk.file(path)
      ? ignored.has(path) || (!committed.has(path) && snapshots.ignored.withholds(path))
      : hidden.has(path);
  const files = plain.filter(({ path }) => !isLeftOut(path));
  const paths = files.map(({ path }) => path);
  assertWithinSizeLimit(paths, (path) => disk.size(path));
  return { files, submodules: [...submodules] };
}

/**
 * The difference from the first snapshot to the last, limited to the files that one of the changes touched. The files
 * of a change with `only` are read from the disk instead.
 */
async function netChanges(git: PrivateGit, changes: readonly Change[]): Promise<FileChange[]> {
  const { runWithoutIndex: run, workTree: top } = git;
  const [first, last] = [changes[0], changes.at(-1)];
  if (!first || !last) return [];
  const touched = new Set<string>();
  for (const { from, to } of changes.filter(({ only }) => !only))
    for (const { path } of await changesBetween(run, from, to)) touched.add(path);
  const named = new Set(
    changes.flatMap(({ only = [] }) => only.flatMap((path) => toGitPath(top, path) ?? [])),
  );
  const all = await changesBetween(run, first.from, last.to);
  const net = all.filter(({ path }) => touched.has(path) && !named.has(path));

  const [disk, files] = [new Disk(top), await readTree(run, first.from)];
  for (const path of named) {
    if (parentFolders(path).some((folder) => isSubmodule(files.get(folder.slice(0, -1))))) continue;
    const [stats, before] = [disk.file(path), files.get(path)];
    const after = stats && (await disk.entry(path, stats, git.idLength));
    if (after !== before) net.push({ path, before, after });
  }
  return net;
}

/** What `stageChanges` has staged. */
interface Staging {
  top: string;
  /** The paths that were to be staged, each with its stamp from before the staging. */
  stamps: ReadonlyMap<string, string>;
  /** The paths that also have uncommitted edits, and so are not staged as they are on disk. */
  partial: ReadonlySet<string>;
  staged: Entries;
  /** The paths in which the index differs from HEAD. */
  changed: ReadonlySet<string>;
}

/**
 * Fails with `SNAPSHOT_MISMATCH` if the commit would change an unrelated file, or leave out a change that is on disk.
 * It only reads the index, since a write could corrupt it again.
 */
async function confirmStaging(
  commitGit: Git,
  { top, stamps, partial, staged, changed }: Staging,
): Promise<void> {
  const paths = [...stamps.keys()];
  const disk = new Disk(top);
  // A folder takes the place of a file of that name. A file or a submodule takes the place of a folder.
  const isReplaced = (path: string): boolean =>
    !staged.has(path) &&
    paths.some(
      (other) => (isUnder(path, other) && !disk.file(path)) || (isUnder(other, path) && staged.has(other)),
    );
  const wrong = [...changed].filter((path) => !stamps.has(path) && !isReplaced(path));

  const isStaged = async (path: string): Promise<boolean> => {
    const [stats, entry] = [disk.file(path), staged.get(path)];
    if (!entry) return !stats;
    if (partial.has(path)) return true;
    if (!stats) return disk.isFolder(path);
    if (changed.has(path)) return true;
    // The commit keeps this file as at HEAD, so the disk must match HEAD, either raw or converted.
    const [input, id] = [disk.content(path, stats), objectId(entry)];
    const hash = async (how: string): Promise<string> =>
      String(await commitGit(['hash-object', '--stdin', how], { input })).trim();
    return (await hash('--no-filters')) === id || (await hash(`--path=${fromLatin1(path)}`)) === id;
  };
  // A file that was written during the staging may differ for that reason alone.
  for (const [path, stamp] of stamps)
    if (!(await isStaged(path)) && disk.stamp(path) === stamp) wrong.push(path);
  assertNoMismatch("Git's index for the commit", wrong);
}
