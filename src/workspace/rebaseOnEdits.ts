import { mergeChanges } from '../git/merge';
import { readHead } from '../git/repository';
import { changesBetween, editTree, readTree } from '../git/trees';
import { Project } from './Project';

/**
 * Rebases the snapshot `from` onto the edits between the snapshots `paused` and `now`. `mixed` has the latin1 paths in
 * which that conflicts.
 */
export async function rebaseOnEdits(
  from: string,
  paused: string,
  now: string,
): Promise<{ from: string; mixed: string[] }> {
  const project = Project.current();
  const { repository, snapshots } = await project.openForSnapshots();
  const { git } = snapshots;
  const edits = await changesBetween(git.runWithoutIndex, paused, now);
  const all = await mergeChanges(git, await readTree(git.runWithoutIndex, from), edits);
  // If the work only reset a file to HEAD, the file holds none of the work, whatever the user has restored.
  const committed =
    all.conflicts.length > 0 && (await readTree(git.runWithoutIndex, await readHead(repository)));
  const wiped = edits.flatMap(({ path, before }) =>
    committed && before === committed.get(path) ? path : [],
  );
  const conflicts = all.conflicts.filter((path) => !wiped.includes(path));
  const merged = all.changes.filter(({ path }) => !conflicts.includes(path));
  const tree = await editTree(git, from, merged);
  return { from: tree === from ? from : await project.keep(tree), mixed: conflicts };
}
