import { Disk } from './Disk';
import { hiddenPaths } from './explainDeletions';
import type { Git } from './git';
import { gitPathOf, joinRecords, splitRecords } from './gitPaths';
import type { OpenFolder } from './openSnapshots';
import { refuseTooLarge } from './sizeLimit';
import { declaredSubmodules, GITMODULES, submodulesIn } from './submodules';
import { type Change, changesBetween, type Entries, type FileChange, idOf, isSubmodule } from './trees';

/** The files and the submodules that some work changed, and that `git add` would take. Paths are in latin1. */
export async function filesToCommit(
  { repository: { top, git: user }, snapshots }: OpenFolder,
  changes: readonly Change[],
  committed: Entries,
): Promise<{ files: FileChange[]; submodules: string[] }> {
  const disk = new Disk(top);
  const changed = await netChanges(snapshots.git.runWithoutIndex, top, changes);

  // Snapshots hold a new submodule as plain files.
  const declared = await declaredSubmodules(top);
  const present = declared.filter((folder) => disk.isRepository(folder));
  const submoduleOf = (path: string): string | undefined =>
    present.find((folder) => path.startsWith(`${folder}/`));
  const submodules = new Set(changed.flatMap(({ path }) => submoduleOf(path) ?? []));
  const declaration = changed.find(({ path }) => path === GITMODULES);
  if (declaration) {
    const earlier = declaration.before ? await submodulesIn(user, `--blob=${idOf(declaration.before)}`) : [];
    for (const folder of present) if (!earlier.includes(folder)) submodules.add(folder);
    for (const folder of earlier)
      if (!declared.includes(folder) && isSubmodule(committed.get(folder))) submodules.add(folder);
  }

  const plain = changed.filter(({ path }) => !submoduleOf(path));
  const isAnyMissing = plain.some(({ path }) => !disk.file(path));
  const hidden = isAnyMissing ? await hiddenPaths(user) : new Set();
  const ignored = await ignoredOf(
    user,
    plain.flatMap(({ path }) => (!committed.has(path) && disk.file(path) ? path : [])),
  );
  const isLeftOut = (path: string): boolean =>
    disk.file(path)
      ? ignored.has(path) || (!committed.has(path) && snapshots.ignored.withholds(path))
      : hidden.has(path);
  const files = plain.filter(({ path }) => !isLeftOut(path));
  refuseTooLarge(
    files.map(({ path }) => path),
    (path) => disk.size(path),
  );
  return { files, submodules: [...submodules] };
}

/** What the changes did from the first to the last, in the files that one of them touched. */
async function netChanges(run: Git, top: string, changes: readonly Change[]): Promise<FileChange[]> {
  const [first, last] = [changes[0], changes.at(-1)];
  if (!first || !last) return [];
  const touched = new Set<string>();
  for (const { from, to, only } of changes) {
    const file = only && gitPathOf(top, only);
    for (const { path } of await changesBetween(run, from, to)) if (!only || path === file) touched.add(path);
  }
  return (await changesBetween(run, first.from, last.to)).filter(({ path }) => touched.has(path));
}

async function ignoredOf(user: Git, paths: readonly string[]): Promise<Set<string>> {
  if (paths.length === 0) return new Set();
  const input = joinRecords(paths.map((path) => `./${path}`));
  const ignored = await user(['check-ignore', '-z', '--stdin'], { input, tolerate: 1 });
  return new Set(splitRecords(ignored).map((path) => path.slice(2)));
}
