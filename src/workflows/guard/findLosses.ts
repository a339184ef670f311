import { Disk } from '../../workspace/Disk';
import { uncommittedOf } from '../../workspace/filesToCommit';
import type { OpenProject } from '../../workspace/Project';
import { isAncestor } from '../../workspace/restoreCommand';
import { sharesLeft } from '../../workspace/sharesLeft';
import { changesBetween, type FileChange, idOf, readTree, sizesOf } from '../../workspace/trees';
import type { FinishedTask, History, State } from './History';

/** A change counts as still there while this share of it is left. */
export const MOST = 0.5;

/** What has happened to a finished task's work. */
export interface Damage {
  task: FinishedTask;
  /** Its files in which most of its change has just gone, and how they changed. */
  files: FileChange[];
  /** Nothing is left of it. */
  isWhole: boolean;
  /** All its files are back as committed. */
  isWhollyReset: boolean;
  /** All its new files are gone, or all its other files are back as committed, as after a clean or a checkout. */
  isReset: boolean;
  /** Its commit has just left the branch. */
  isCommitGone: boolean;
}

/** What the step from one state to the next did to earlier work. */
export interface Losses {
  /** All that changed. */
  changes: FileChange[];
  tasks: Damage[];
  /** The user's uncommitted changes that are mostly gone, each from the committed file to the last one that had it. */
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

type Suspects = ReadonlyMap<string, FileChange>;

async function damagedTasks({ project, history, last, now }: Step, suspects: Suspects): Promise<Damage[]> {
  const git = project.snapshots.git.runWithoutIndex;
  const hits = [...history.tasks.values()].flatMap((task) =>
    task.changes.flatMap((change) => {
      const file = suspects.get(change.path);
      return file ? { task, change, file } : [];
    }),
  );
  const is = await sharesLeft(
    git,
    hits.map(({ change, file }) => ({ change, entry: file.after })),
  );
  const thin = hits.flatMap((hit, at) => ((is[at] as number) < MOST ? { ...hit, is: is[at] } : []));
  const was = await sharesLeft(
    git,
    thin.map(({ change, file }) => ({ change, entry: file.before })),
  );
  const gone = thin.filter(({ is }, at) => (was[at] as number) >= MOST || (is === 0 && was[at] !== 0));
  if (gone.length === 0) return [];

  const { top } = project.repository;
  const [files, committed] = await Promise.all([readTree(git, now.tree), readTree(git, now.head)]);
  const damages: Damage[] = [];
  for (const task of new Set(gone.map(({ task }) => task))) {
    const { changes, commit } = task;
    const shares = await sharesLeft(
      git,
      changes.map((change) => ({ change, entry: files.get(change.path) })),
    );
    const areReset = (some: FileChange[]): boolean =>
      some.some((change) => gone.some((hit) => hit.change === change)) &&
      some.every(({ path, after }) => files.get(path) === committed.get(path) && files.get(path) !== after);
    damages.push({
      task,
      files: gone.flatMap((hit) => (hit.task === task ? hit.file : [])),
      isWhole: shares.every((share) => share === 0),
      isWhollyReset: areReset(changes),
      isReset: [true, false].some((isNew) => areReset(changes.filter(({ before }) => !before === isNew))),
      isCommitGone:
        commit !== undefined &&
        last.head !== now.head &&
        (await isAncestor(top, commit, last.head)) &&
        !(await isAncestor(top, commit, now.head)),
    });
  }
  return damages;
}

async function wipedWork(
  { project, history, last, taskFile }: Step,
  suspects: Suspects,
): Promise<FileChange[]> {
  const git = project.snapshots.git.runWithoutIndex;
  const dirty = (await changesBetween(git, last.head, last.tree)).filter(({ path }) => suspects.has(path));
  const own = dirty.flatMap((whole) => {
    const { path, before } = whole;
    const change = {
      path,
      before,
      after: history.touched.has(path) ? history.touched.get(path)?.before : whole.after,
    };
    const entry = suspects.get(path)?.after;
    // A deletion is wiped only by the file's coming back as it was.
    const isAtStake = change.after ? change.after !== before : before !== undefined && entry === before;
    return isAtStake ? { whole, change, entry, byLines: path === taskFile } : [];
  });
  const was = await sharesLeft(
    git,
    own.map((one) => ({ ...one, entry: one.whole.after })),
  );
  const is = await sharesLeft(git, own);
  // Of a large file that no snapshot has copied, any change can be a loss.
  const stored = await sizesOf(
    git,
    own.flatMap(({ change }) => change.after ?? []),
  );
  const isUncopied = ({ path, after }: FileChange): boolean =>
    !!after && !stored.has(after) && !history.offered.has(path);
  const gone = own.filter(
    ({ change }, at) => (was[at] as number) >= MOST && ((is[at] as number) < MOST || isUncopied(change)),
  );

  const uncommitted = await uncommittedOf(
    project.repository.top,
    gone.map(({ change }) => change),
  );
  const paths = new Set(uncommitted.map(({ path }) => path));
  return gone.flatMap(({ whole }) => (paths.has(whole.path) ? whole : []));
}
