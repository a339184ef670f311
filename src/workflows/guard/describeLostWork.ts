import { nameSome } from '../../git/gitPaths';
import { readTree, sizesOf } from '../../git/trees';
import type { OpenProject } from '../../workspace/Project';
import { restoreCommand } from '../../workspace/restoreCommand';
import { returnCommand } from '../../workspace/returnCommand';
import type { FinishedTask, State } from './History';
import { adviceOf } from './LossReports';

/** Tasks whose work has gone, together with their ticks or their commits. Paths are in latin1. */
interface LostWork {
  ids: string[];
  /** The files in which work has gone. */
  paths: string[];
  taskFile?: string;
  /** One of the tasks whose commits have left the branch. */
  offBranch?: FinishedTask;
  isTickGone: boolean;
  /** The last state that had the work. */
  last: State;
  now: State;
}

/** Says what has gone, and ends in the command that restores it. `name` is for the refs that the command reads. */
export async function describeLostWork(project: OpenProject, name: string, lost: LostWork): Promise<string> {
  const { ids, paths, taskFile, offBranch, isTickGone, last, now } = lost;
  const git = project.snapshots.git.runWithoutIndex;
  const [wanted, files] = [await readTree(git, last.tree), new Map(await readTree(git, now.tree))];
  const move = { earlier: last.head, branch: offBranch?.branch, now: now.head };
  const back = offBranch && (await returnCommand(project, `${name}-commits`, move, files));

  const toRestore = new Set(paths);
  for (const { path, after } of back?.changes ?? []) {
    if (!back?.writesFiles) toRestore.add(path);
    else if (after) files.set(path, after);
    else files.delete(path);
  }
  // The ticks come back only with all the work. Commits bring the newest, which the last snapshot may lack.
  const entries = paths.flatMap((path) => wanted.get(path) ?? []);
  const stored = await sizesOf(project.repository.git, entries);
  if (taskFile && wanted.has(taskFile) && !back && entries.every((entry) => stored.has(entry)))
    toRestore.add(taskFile);

  const committed = await readTree(git, back?.writesFiles ? last.head : now.head);
  const changes = [...toRestore].flatMap((path) => {
    const [base, after, present] = [committed, wanted, files].map((tree) => tree.get(path));
    // A file that was as committed, and has been edited since, goes back whole.
    return after === present ? [] : { path, before: base === after ? present : base, after };
  });
  const restore = await restoreCommand(project, name, changes, files);
  const command = [back?.command, restore.command].filter(Boolean).join(' && ');

  const [box, commit] =
    ids.length > 1 ? ['their boxes are', 'their commits are'] : ['that box is', 'its commit is'];
  const sign = isTickGone ? `${box} open again` : `${commit} not on the branch`;
  return [
    `This run finished ${ids.join(', ')}, but ${sign}, and the work has gone from ${nameSome(paths)}.`,
    'A checkout, reset or stash does that. Restore the work and resume, or start a new run to have it done again.',
    adviceOf({ ...restore, command }),
  ].join(' ');
}
