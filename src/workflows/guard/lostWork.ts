import { nameSome } from '../../workspace/gitPaths';
import type { OpenProject } from '../../workspace/Project';
import { restoreCommand, returnCommand } from '../../workspace/restoreCommand';
import { readTree } from '../../workspace/trees';
import type { State } from './History';
import { adviceOf } from './LossReports';

/** Tasks whose work has gone, together with their ticks or their commits. Paths are in latin1. */
interface LostWork {
  ids: string[];
  /** The files in which work has gone. */
  paths: string[];
  taskFile?: string;
  isCommitGone: boolean;
  isTickGone: boolean;
  /** The last state that had the work. */
  last: State;
  now: State;
}

/** Says what has gone, and ends in the command that restores it. `name` is for the refs that the command reads. */
export async function describeLostWork(project: OpenProject, name: string, lost: LostWork): Promise<string> {
  const { ids, paths, taskFile, isCommitGone, isTickGone, last, now } = lost;
  const read = (tree: string): ReturnType<typeof readTree> =>
    readTree(project.snapshots.git.runWithoutIndex, tree);
  const [wanted, files] = [await read(last.tree), new Map(await read(now.tree))];
  const back = isCommitGone
    ? await returnCommand(project, `${name}-commits`, { earlier: last.head, now: now.head }, files)
    : undefined;
  for (const { path, after } of back?.changes ?? []) {
    if (after) files.set(path, after);
    else files.delete(path);
  }

  const committed = await read(back ? last.head : now.head);
  // The commits have the newest ticks, which the last snapshot may lack.
  const all = taskFile && wanted.has(taskFile) && !back ? [...paths, taskFile] : paths;
  const changes = [...new Set(all)]
    .map((path) => ({ path, before: committed.get(path), after: wanted.get(path) }))
    .filter(({ path, after }) => after !== files.get(path))
    // A file that was as committed, and has been edited since, goes back whole.
    .map((change) =>
      change.before === change.after ? { ...change, before: files.get(change.path) } : change,
    );
  const restore = await restoreCommand(project, name, changes, files);
  const command = [back?.command, restore.command].filter(Boolean).join(' && ');

  const sign = isTickGone
    ? 'that box is open again'
    : `that commit ${isCommitGone ? 'has left the branch' : 'was not made'}`;
  return [
    `This run finished ${ids.join(', ')}, but ${sign}, and the work has gone from ${nameSome(paths)}.`,
    'A checkout, reset or stash does that. Restore the work and resume, or start a new run to have it done again.',
    adviceOf({ ...restore, command }),
  ].join(' ');
}
