import { asCheckedOut, filterByAttributes, filterUncommitted, RECODING } from '../../git/conversions';
import { Disk } from '../../git/Disk';
import { hasSurvived, measureSurvival } from '../../git/measureSurvival';
import { isAncestor } from '../../git/repository';
import { changesBetween, type FileChange, objectId, readSizes, readTree } from '../../git/trees';
import { withoutMarks } from '../../tasks/withoutMarks';
import type { OpenProject } from '../../workspace/Project';
import type { Ticks } from '../Ticks';
import type { FinishedTask, History, State } from './History';

interface Damage {
  task: FinishedTask;
  /** The files that have just lost the task's change, each from before the task to the last state. */
  files: FileChange[];
  /** No line of the task's work is left. */
  isAllGone: boolean;
  /** Whether the task's files are back as committed. 'one kind' is all its new files, or all its edited ones. */
  reset: 'none' | 'one kind' | 'all';
  isCommitGone: boolean;
}

export interface Losses {
  changes: FileChange[];
  tasks: Damage[];
  /** The user's uncommitted changes that have gone, each from the committed file to the last state. */
  wiped: FileChange[];
}

/** Two successive states of the user's folder. `taskFiles` are latin1 paths from the repository's root. */
interface Comparison {
  project: OpenProject;
  history: History;
  last: State;
  now: State;
  taskFiles: ReadonlySet<string>;
}

/** The changes that may have removed work, by path. */
type Suspects = ReadonlyMap<string, FileChange>;

/** Finds the work, a finished task's or the user's, that was in the last state and is not in the present one. */
export async function findLosses(states: Comparison): Promise<Losses> {
  const { project, last, now } = states;
  const changes = await changesBetween(project.snapshots.git.runWithoutIndex, last.tree, now.tree);
  const disk = new Disk(project.repository.top);
  const arrived = new Set(changes.flatMap(({ after }) => (after ? objectId(after) : [])));
  // A file also leaves the snapshots when it is moved, or when git comes to ignore it.
  const isElsewhere = ({ path, before = '', after }: FileChange): boolean =>
    !after && (arrived.has(objectId(before)) || disk.file(path) !== undefined);
  const suspects = new Map(changes.flatMap((change) => (isElsewhere(change) ? [] : [[change.path, change]])));
  if (suspects.size === 0) return { changes, tasks: [], wiped: [] };
  return {
    changes,
    tasks: await findDamage(states, suspects),
    wiped: await findWipedWork(states, suspects),
  };
}

async function findDamage(
  { project, history, last, now }: Comparison,
  suspects: Suspects,
): Promise<Damage[]> {
  const git = project.snapshots.git.runWithoutIndex;
  const exposed = [...history.tasks.values()].flatMap((task) =>
    task.changes.flatMap((change) => (suspects.has(change.path) ? { task, change } : [])),
  );
  const present = await measureSurvival(git, exposed, ({ change }) => suspects.get(change.path)?.after);
  const missing = present
    .filter(({ share }) => !hasSurvived(share))
    .map((one) => ({ ...one, isEmpty: one.share === 0 }));
  const earlier = await measureSurvival(git, missing, ({ change }) => suspects.get(change.path)?.before);
  const gone = earlier.filter(({ share, isEmpty }) => hasSurvived(share) || (isEmpty && share > 0));
  if (gone.length === 0) return [];

  const userGit = project.repository.git;
  const [files, committed] = await Promise.all([readTree(git, now.tree), readTree(git, now.head)]);
  const damages: Damage[] = [];
  for (const task of new Set(gone.map(({ task }) => task))) {
    const { changes, commit } = task;
    const lost = new Set(gone.flatMap((one) => (one.task === task ? one.change : [])));
    const questions = changes.map((change) => ({ change }));
    const left = await measureSurvival(git, questions, ({ change }) => files.get(change.path));
    const areReset = (some: FileChange[]): boolean =>
      some.some((change) => lost.has(change)) &&
      some.every(({ path, after }) => files.get(path) === committed.get(path) && files.get(path) !== after);
    const kinds = [changes.filter(({ before }) => before), changes.filter(({ before }) => !before)];
    damages.push({
      task,
      files: [...lost].map(({ path, before }) => ({ path, before, after: suspects.get(path)?.before })),
      isAllGone: left.every(({ share }) => share === 0),
      reset: areReset(changes) ? 'all' : kinds.some(areReset) ? 'one kind' : 'none',
      isCommitGone:
        commit !== undefined &&
        last.head !== now.head &&
        (await isAncestor(userGit, commit, last.head)) &&
        !(await isAncestor(userGit, commit, now.head)),
    });
  }
  return damages;
}

async function findWipedWork(states: Comparison, suspects: Suspects): Promise<FileChange[]> {
  const { project, history, last, taskFiles } = states;
  const [git, userGit] = [project.snapshots.git.runWithoutIndex, project.repository.git];
  // Of each file's uncommitted change, the part that is the user's and no task's.
  const own = (await changesBetween(git, last.head, last.tree)).flatMap((whole) => {
    const { path, before } = whole;
    const after = history.touched.has(path) ? history.touched.get(path)?.before : whole.after;
    // A deletion is wiped only by the file's coming back as it was.
    const isAtStake = after ? after !== before : before !== undefined && suspects.get(path)?.after === before;
    return suspects.has(path) && isAtStake
      ? {
          whole,
          change: { path, before, after },
          ...(taskFiles.has(path) && { byLines: true, filter: withoutMarks }),
        }
      : [];
  });
  const ownEntries = own.flatMap(({ change }) => change.after ?? []);
  const stored = await readSizes(git, ownEntries);
  const isUncopied = ({ after }: FileChange): boolean => after !== undefined && !stored.has(after);
  const copied = own.flatMap(({ change }) => (change.before && !isUncopied(change) ? change : []));
  const copiedPaths = copied.map(({ path }) => path);
  const recoded = await filterByAttributes(userGit, RECODING, copiedPaths);
  for (const change of copied.filter(({ path }) => recoded.has(path)))
    change.before = await asCheckedOut(userGit, change.path, change.before);

  const earlier = await measureSurvival(git, own, ({ whole }) => whole.after);
  const atStake = earlier.filter(({ change, share }) => change.before !== change.after && hasSurvived(share));
  const present = await measureSurvival(git, atStake, ({ change }) => suspects.get(change.path)?.after);
  const gone = present.flatMap(({ change, share }) => (hasSurvived(share) ? [] : change));
  const paths = new Set((await filterUncommitted(userGit, gone)).map(({ path }) => path));
  // Of a large file that no snapshot has copied, any change can be a loss. It is reported once.
  for (const { change } of atStake) {
    if (!isUncopied(change) || history.offered.has(change.path)) continue;
    if (!change.before || project.editedLfs.includes(change.path)) paths.add(change.path);
  }
  return own.flatMap(({ whole }) => (paths.has(whole.path) ? whole : []));
}

/** Done tasks whose work has gone, together with their ticks or their commits. */
export interface LostTasks {
  indexes: number[];
  ids: string[];
  /** The files in which work has gone, in latin1. */
  paths: string[];
  /** One of the tasks whose commits have left the branch. */
  offBranch?: FinishedTask;
  isTickGone: boolean;
}

/** Finds the losses that must stop the run, because a task would count as done without its work. */
export function findLostTasks(
  ticks: Ticks,
  losses: Losses,
  taskFiles: ReadonlySet<string>,
): LostTasks | undefined {
  const { changes, tasks, wiped } = losses;
  if (tasks.length + wiped.length === 0) return undefined;
  const unticked = ticks.findUnticked({ includeRemoved: changes.some(({ path }) => taskFiles.has(path)) });
  const lost = tasks.filter(
    ({ task: { index, isCommitDue }, reset, isCommitGone }) =>
      ticks.isDone(index) && (unticked.includes(index) || isCommitGone || (isCommitDue && reset === 'all')),
  );
  // The work of a task that was done before this run is part of what the user had not committed.
  const isAnyWiped = wiped.some(({ path }) => !taskFiles.has(path));
  const earlier = unticked.filter((index) => isAnyWiped && ticks.hasLostInitialTick(index));
  const indexes = [...earlier, ...lost.map(({ task }) => task.index)];
  if (indexes.length === 0) return undefined;
  return {
    indexes,
    ids: ticks.tree.idsOf(indexes),
    paths: [...new Set([...tasks.flatMap(({ files }) => files), ...wiped].map(({ path }) => path))],
    offBranch: lost.findLast(({ isCommitGone }) => isCommitGone)?.task,
    isTickGone: indexes.some((index) => unticked.includes(index)),
  };
}
