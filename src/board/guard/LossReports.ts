import { formatPaths } from '../../git/gitPaths';
import { type FileChange, readSizes, readTree } from '../../git/trees';
import { status } from '../../scope/publish';
import type { OpenProject } from '../../workspace/Project';
import { type FileRestore, prepareCommitRestore, prepareFileRestore } from '../../workspace/restoreCommands';
import type { Ticks } from '../Ticks';
import type { Losses, LostTasks } from './findLosses';
import type { History, Loss, State } from './History';

/** Reports each loss once, with the command that restores it, and warns when that would replace later edits. */
export class LossReports {
  /** For each reported loss, the files in which its restore command replaces later edits. */
  private readonly reported = new Map<Loss, Set<string>>();
  private readonly restored = new Set<Loss>();

  constructor(
    private readonly project: OpenProject,
    private readonly history: History,
    private readonly ticks: Ticks,
    private readonly taskFiles: ReadonlySet<string>,
  ) {}

  /** Uncommitted work that the user wiped is no loss. */
  record({ tasks, wiped }: Losses, isByUser: boolean): void {
    const add = (message: string, changes: FileChange[]): void =>
      this.history.add({ loss: { name: `restore-${this.history.entryCount}`, message, changes } });
    if (wiped.length > 0 && !isByUser)
      add(`Work that you had not committed was deleted or overwritten in ${nameFiles(wiped)}.`, wiped);

    const removed = tasks.filter(
      ({ task, isAllGone, reset }) =>
        (isAllGone || reset !== 'none') && !task.isCommitDue && this.ticks.isDone(task.index),
    );
    if (removed.length === 0) return;
    const sentences = removed.map(({ task, files, isAllGone }) => {
      const what = isAllGone ? `all its changes (${nameFiles(files)})` : `its changes to ${nameFiles(files)}`;
      return `${this.ticks.tree.at(task.index).id} stays ticked, but later work removed ${what}.`;
    });
    // For a file that several tasks changed, the restore starts from before the first task.
    const newestFirst = removed.flatMap(({ files }) => files).reverse();
    add(sentences.join(' '), [...new Map(newestFirst.map((file) => [file.path, file])).values()].reverse());
  }

  /** `changes` led to the snapshot `tree`. */
  async report(tree: string, changes: readonly FileChange[]): Promise<void> {
    const changed = new Set(changes.map(({ path }) => path));
    const due = this.history.losses.filter(
      (loss) =>
        !this.restored.has(loss) &&
        (!this.reported.has(loss) || loss.changes.some(({ path }) => changed.has(path))),
    );
    if (due.length === 0) return;
    const files = await readTree(this.project.snapshots.git.runWithoutIndex, tree);
    for (const loss of due) {
      const restore = await prepareFileRestore(this.project, loss.name, loss.changes, files);
      if (restore.command || restore.uncopied.length > 0) this.reportLoss(loss, restore);
      else this.restored.add(loss);
    }
  }

  /** Says what has gone since the state `last`, and ends in the command that restores it. */
  async describeLostTasks(lost: LostTasks, refName: string, last: State, now: State): Promise<string> {
    const { ids, paths, offBranch, isTickGone } = lost;
    const { project, taskFiles } = this;
    const git = project.snapshots.git.runWithoutIndex;
    const [wanted, files] = [await readTree(git, last.tree), new Map(await readTree(git, now.tree))];
    const move = { earlier: last.head, branch: offBranch?.branch, now: now.head };
    const commits = offBranch && (await prepareCommitRestore(project, `${refName}-commits`, move, files));

    const toRestore = new Set(paths);
    for (const { path, after } of commits?.changes ?? []) {
      if (!commits?.writesFiles) toRestore.add(path);
      else if (after) files.set(path, after);
      else files.delete(path);
    }
    // The ticks come back only with all the work. Commits bring the newest ticks, which the last snapshot may lack.
    const entries = paths.flatMap((path) => wanted.get(path) ?? []);
    const stored = await readSizes(project.repository.git, entries);
    if (!commits && entries.every((entry) => stored.has(entry)))
      for (const path of taskFiles) if (wanted.has(path)) toRestore.add(path);

    const committed = await readTree(git, commits?.writesFiles ? last.head : now.head);
    const changes = [...toRestore].flatMap((path) => {
      const [base, after, present] = [committed, wanted, files].map((tree) => tree.get(path));
      // A file that was as committed, and has been edited since, goes back whole.
      return after === present ? [] : { path, before: base === after ? present : base, after };
    });
    const restore = await prepareFileRestore(project, refName, changes, files);
    const command = [commits?.command, restore.command].filter(Boolean).join(' && ');

    const [box, commit] =
      ids.length > 1 ? ['their boxes are', 'their commits are'] : ['that box is', 'its commit is'];
    const sign = isTickGone ? `${box} open again` : `${commit} not on the branch`;
    return [
      `This run finished ${ids.join(', ')}, but ${sign}, and the work has gone from ${formatPaths(paths)}.`,
      'A checkout, reset or stash does that. Restore the work and resume, or start a new run to have it done again.',
      formatRestoreAdvice({ ...restore, command }),
    ].join(' ');
  }

  private reportLoss(loss: Loss, restore: FileRestore): void {
    const known = this.reported.get(loss);
    const replaced = restore.replaced.filter((path) => !known?.has(path));
    this.reported.set(loss, new Set([...(known ?? []), ...replaced]));
    if (!known) status(`${loss.message} ${formatRestoreAdvice(restore)}`, { importance: 'critical' });
    else if (replaced.length > 0)
      status(`Restoring ${formatPaths(replaced)} now replaces later edits there.`, {
        importance: 'critical',
      });
  }
}

function nameFiles(changes: readonly FileChange[]): string {
  return formatPaths(changes.map(({ path }) => path));
}

/** The command comes last, so that it can be copied to the end of its line. */
function formatRestoreAdvice({ command, uncopied, replaced }: FileRestore): string {
  return [
    uncopied.length > 0 &&
      `There is no copy of ${formatPaths(uncopied)}, since snapshots leave out large data.`,
    replaced.length > 0 && `Restoring replaces the later edits in ${formatPaths(replaced)}.`,
    command && `To restore: ${command}`,
  ]
    .filter(Boolean)
    .join(' ');
}
