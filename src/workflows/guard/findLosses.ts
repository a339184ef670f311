import { asCheckedOut, RECODING, uncommittedOf, withAttributes } from '../../git/conversions';
import { Disk } from '../../git/Disk';
import { isLeft, sharesLeft } from '../../git/sharesLeft';
import { changesBetween, type FileChange, idOf, readTree, sizesOf } from '../../git/trees';
import type { OpenProject } from '../../workspace/Project';
import { isAncestor } from '../../workspace/returnCommand';
import type { FinishedTask, History, State } from './History';

/** What has happened to a finished task's work. */
export interface Damage {
  task: FinishedTask;
  /** The files in which its change has just gone, each from before the task to the last state. */
  files: FileChange[];
  /** No line of its work is left. */
  isAllGone: boolean;
  /** How many kinds of its files are all back as committed: the new ones, as after a clean, and the others. */
  reset: 'none' | 'one kind' | 'all';
  /** Its commit has just left the branch. */
  isCommitGone: boolean;
}

/** What the step from one state to the next did to earlier work. */
export interface Losses {
  /** All that changed. */
  changes: FileChange[];
  tasks: Damage[];
  /** The user's uncommitted changes that have gone, each from the committed file to the last state. */
  wiped: FileChange[];
}

/** What `findLosses` compares. `taskFile` is a latin1 path from the top. */
interface Step {
  project: OpenProject;
  history: History;
  last: State;
  now: State;
  taskFile?: string;
}

/** The changes of a step in which work may have gone, by their paths. */
type Suspects = ReadonlyMap<string, FileChange>;

export async function findLosses(step: Step): Promise<Losses> {
  const { project, last, now } = step;
  const changes = await changesBetween(project.snapshots.git.runWithoutIndex, last.tree, now.tree);
  const disk = new Disk(project.repository.top);
  const arrived = new Set(changes.flatMap(({ after }) => (after ? idOf(after) : [])));
  // A file also leaves the snapshots when it is moved, or when git comes to ignore it.
  const isElsewhere = ({ path, before = '', after }: FileChange): boolean =>
    !after && (arrived.has(idOf(before)) || disk.file(path) !== undefined);
  const suspects = new Map(changes.flatMap((change) => (isElsewhere(change) ? [] : [[change.path, change]])));
  if (suspects.size === 0) return { changes, tasks: [], wiped: [] };
  return { changes, tasks: await damagedTasks(step, suspects), wiped: await wipedWork(step, suspects) };
}

async function damagedTasks({ project, history, last, now }: Step, suspects: Suspects): Promise<Damage[]> {
  const git = project.snapshots.git.runWithoutIndex;
  const exposed = [...history.tasks.values()].flatMap((task) =>
    task.changes.flatMap((change) => (suspects.has(change.path) ? { task, change } : [])),
  );
  const present = await sharesLeft(git, exposed, ({ change }) => suspects.get(change.path)?.after);
  const missing = present
    .filter(({ share }) => !isLeft(share))
    .map((one) => ({ ...one, isEmpty: one.share === 0 }));
  const earlier = await sharesLeft(git, missing, ({ change }) => suspects.get(change.path)?.before);
  const gone = earlier.filter(({ share, isEmpty }) => isLeft(share) || (isEmpty && share > 0));
  if (gone.length === 0) return [];

  const user = project.repository.git;
  const [files, committed] = await Promise.all([readTree(git, now.tree), readTree(git, now.head)]);
  const damages: Damage[] = [];
  for (const task of new Set(gone.map(({ task }) => task))) {
    const { changes, commit } = task;
    const lost = new Set(gone.flatMap((one) => (one.task === task ? one.change : [])));
    const left = await sharesLeft(
      git,
      changes.map((change) => ({ change })),
      ({ change }) => files.get(change.path),
    );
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
        (await isAncestor(user, commit, last.head)) &&
        !(await isAncestor(user, commit, now.head)),
    });
  }
  return damages;
}

async function wipedWork(
  { project, history, last, taskFile }: Step,
  suspects: Suspects,
): Promise<FileChange[]> {
  const [git, user] = [project.snapshots.git.runWithoutIndex, project.repository.git];
  // Of each file's uncommitted change, the part that is the user's and no task's.
  const own = (await changesBetween(git, last.head, last.tree)).flatMap((whole) => {
    const { path, before } = whole;
    const after = history.touched.has(path) ? history.touched.get(path)?.before : whole.after;
    // A deletion is wiped only by the file's coming back as it was.
    const isAtStake = after ? after !== before : before !== undefined && suspects.get(path)?.after === before;
    return suspects.has(path) && isAtStake
      ? { whole, change: { path, before, after }, byLines: path === taskFile }
      : [];
  });
  const stored = await sizesOf(
    git,
    own.flatMap(({ change }) => change.after ?? []),
  );
  const isUncopied = ({ after }: FileChange): boolean => after !== undefined && !stored.has(after);
  const copied = own.flatMap(({ change }) => (change.before && !isUncopied(change) ? change : []));
  const recoded = await withAttributes(
    user,
    RECODING,
    copied.map(({ path }) => path),
  );
  for (const change of copied.filter(({ path }) => recoded.has(path)))
    change.before = await asCheckedOut(user, change.path, change.before);

  const earlier = await sharesLeft(git, own, ({ whole }) => whole.after);
  const atStake = earlier.filter(({ change, share }) => change.before !== change.after && isLeft(share));
  const present = await sharesLeft(git, atStake, ({ change }) => suspects.get(change.path)?.after);
  const gone = present.flatMap(({ change, share }) => (isLeft(share) ? [] : change));
  const paths = new Set((await uncommittedOf(user, gone)).map(({ path }) => path));
  // Of a large file that no snapshot has copied, any change can be a loss. It is told once.
  for (const { change } of atStake.filter(
    ({ change }) => isUncopied(change) && !history.offered.has(change.path),
  ))
    if (!change.before || project.editedLfs.includes(change.path)) paths.add(change.path);
  return own.flatMap(({ whole }) => (paths.has(whole.path) ? whole : []));
}
