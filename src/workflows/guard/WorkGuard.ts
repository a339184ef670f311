import { existsSync } from 'node:fs';
import { codeOf, HarnessError, toError } from '../../events/HarnessError';
import { headOf } from '../../git/findRepository';
import { gitPathOf, locate, nameSome } from '../../git/gitPaths';
import type { TakeOptions } from '../../git/Snapshots';
import { changesBetween, type FileChange } from '../../git/trees';
import { requireScope } from '../../scope/findScope';
import { status } from '../../scope/publish';
import { resumedRunIds } from '../../steps/Recording';
import { type OpenProject, Project } from '../../workspace/Project';
import { branchOf } from '../../workspace/returnCommand';
import type { TaskBoard } from '../TaskBoard';
import { describeLostWork } from './describeLostWork';
import { type Damage, findLosses, type Losses } from './findLosses';
import { History, type State } from './History';
import { LossReports } from './LossReports';

/**
 * When the guard looks: with no task at work in the folder, after one has worked there, as a run is resumed,
 * or as it ends.
 */
type Occasion = 'idle' | 'worked' | 'resumed' | 'final';

/**
 * Compares each state of the user's folder with the one before. It stops the run when a finished task's work has
 * gone with its tick or its commit, and tells of any other work that has gone. It changes no file but the boxes.
 */
export class WorkGuard {
  readonly history = new History();
  /** The state that this run began with. */
  start?: State;
  /** From the top of the repository, in latin1. */
  readonly taskFile?: string;
  private readonly reports: LossReports;
  private ignoredAtStart: readonly string[] = [];
  private hasFailed = false;
  private stop?: HarnessError;

  private constructor(
    readonly project: OpenProject,
    private readonly board: TaskBoard,
  ) {
    this.taskFile = gitPathOf(project.repository.top, board.path);
    this.reports = new LossReports(project);
  }

  /** Takes its first look. There is no guard outside git, or under a test's fake clock. */
  static async open(board: TaskBoard): Promise<WorkGuard | undefined> {
    // Sinon's fake timers, which jest and our test kit use, would wait for git for ever, or it for them.
    if ('clock' in setTimeout) return undefined;
    const project = await Project.current()
      .openForSnapshots()
      .catch(() => undefined);
    if (!project) return undefined;
    const guard = new WorkGuard(project, board);
    const { isStopped } = guard.history;
    await guard.unlessGitFails(() => guard.followTaskFile());
    guard.start = await guard.look(resumedRunIds().length > 0 ? 'resumed' : 'idle');
    guard.ignoredAtStart = project.snapshots.ignored.ignored;
    if (isStopped && guard.start) board.tickFinished();
    return guard;
  }

  /** Gives the present state, unless git fails. Fails with `WORK_LOST` if the run must stop. */
  async look(occasion: Occasion): Promise<State | undefined> {
    if (this.stop) throw this.stop;
    return this.unlessGitFails(async () => {
      const { project, history, taskFile } = this;
      const { last } = history;
      const options = { protectsIgnored: occasion !== 'worked' };
      let now = await this.takeState(options);
      let losses: Losses = { changes: [], tasks: [], wiped: [] };
      if (last) {
        losses = await findLosses({ project, history, last, now, taskFile });
        // What a spoiled index has lost would look wiped.
        if (losses.tasks.length + losses.wiped.length > 0) {
          now = await this.takeState({ ...options, isConfirmed: true });
          losses = await findLosses({ project, history, last, now, taskFile });
        }
        await this.stopIfTickIsFalse(occasion, last, losses);
      }
      await this.advance(occasion, now, losses);
      return now;
    });
  }

  /** For just before boxes are put back, when one may be open because its task's work has gone. */
  async lookIfUnticked(occasion: Occasion): Promise<void> {
    if (this.stop) throw this.stop;
    if (this.board.untickedTasks(false).length > 0)
      await Project.current().turns.runExclusive(() => this.look(occasion));
  }

  /** `look`, for when there is an error to report already. Only lost work matters more. */
  async lookAfterFailure(occasion: Occasion): Promise<void> {
    if (this.stop || requireScope().reason) return;
    await this.look(occasion).catch((error: unknown) => {
      if (error === this.stop) throw error;
    });
  }

  /** Takes its last look, and names the ignored files that have gone. */
  async close(hasFailed: boolean): Promise<void> {
    await (hasFailed ? this.lookAfterFailure('final') : this.look('final'));
    if (!hasFailed)
      this.project.store.keepsStart = (await this.unlessGitFails(() => this.hasChangedUsersWork())) ?? true;
    const gone = this.ignoredAtStart.filter((path) => !existsSync(locate(this.project.repository.top, path)));
    if (gone.length > 0)
      status(`These ignored files have gone, and snapshots hold no ignored file: ${nameSome(gone)}`, {
        importance: 'critical',
      });
  }

  /** Records the commit that a task has ended with, if it or its agent made one. */
  recordCommit(index: number): Promise<void> {
    return this.unlessGitFails(async () => {
      const { history } = this;
      const [task, { last }] = [history.tasks.get(index), history];
      if (!task || !last || task.commit || (this.board.isFinished(index) && !task.isCommitDue)) return;
      const head = await headOf(this.project.repository);
      if (head === task.head && !task.isCommitDue) return;
      history.add({
        task: {
          ...task,
          isCommitDue: false,
          commit: head,
          branch: await branchOf(this.project.repository.git),
        },
        state: { ...last, head },
        released: await this.moveHead(head),
      });
    });
  }

  /** The folder as it is now. Unless asked, the snapshot is not confirmed. */
  async takeState(options: TakeOptions): Promise<State> {
    const [tree, head] = await Promise.all([
      Project.current().take({ isConfirmed: false, ...options }),
      headOf(this.project.repository),
    ]);
    return { tree, head };
  }

  /** A fault of git in `step` is told once, and the run goes on. */
  async unlessGitFails<T>(step: () => Promise<T>): Promise<T | undefined> {
    const scope = requireScope();
    const stepping = step();
    scope.hold(stepping);
    try {
      return await stepping;
    } catch (error) {
      if (error === this.stop || codeOf(error) === 'CHANGES_TOO_LARGE' || scope.reason) throw error;
      if (!this.hasFailed)
        status(`The run cannot tell whether work has gone from your files: ${toError(error).message}`, {
          importance: 'critical',
        });
      this.hasFailed = true;
      return undefined;
    }
  }

  /** Whether a file has changed that only the first snapshot holds as it was. Not every such loss is noticed. */
  private async hasChangedUsersWork(): Promise<boolean> {
    const { first, last } = this.history;
    if (!first || !last) return true;
    const git = this.project.snapshots.git.runWithoutIndex;
    const changed = new Set((await changesBetween(git, first.tree, last.tree)).map(({ path }) => path));
    return (await changesBetween(git, first.head, first.tree)).some(
      ({ path, after }) => after && changed.has(path),
    );
  }

  /** The list can be restored even if git ignores it. */
  private async followTaskFile(): Promise<void> {
    const {
      taskFile,
      project: { snapshots },
    } = this;
    await snapshots.take({ isConfirmed: false });
    if (!taskFile || !snapshots.ignored.withholds(taskFile)) return;
    snapshots.ignored.followed.add(taskFile);
    await snapshots.follow([taskFile]);
  }

  private async stopIfTickIsFalse(
    occasion: Occasion,
    last: State,
    { changes, tasks, wiped }: Losses,
  ): Promise<void> {
    if (tasks.length + wiped.length === 0) return;
    const { board, history, taskFile } = this;
    const unticked = board.untickedTasks(changes.some(({ path }) => path === taskFile));
    const lost = tasks.filter(
      ({ task: { index, isCommitDue }, reset, isCommitGone }) =>
        board.isDone(index) && (unticked.includes(index) || isCommitGone || (isCommitDue && reset === 'all')),
    );
    // Of a task that was done before this run, the work is part of what the user had not committed.
    const isAnyWiped = wiped.some(({ path }) => path !== taskFile);
    const earlier = unticked.filter((index) => isAnyWiped && board.wasUnticked(index));
    const indexes = [...earlier, ...lost.map(({ task }) => task.index)];
    if (indexes.length === 0) return;

    const paths = [...new Set([...tasks.flatMap(({ files }) => files), ...wiped].map(({ path }) => path))];
    const ids = board.tree.idsOf(indexes);
    history.add({ stoppedFor: paths });
    board.reopen(indexes, { putsOthersBack: occasion !== 'resumed' });
    const message = await describeLostWork(this.project, `restore-${history.length}`, {
      ids,
      paths,
      taskFile,
      last,
      now: await this.takeState({ protectsIgnored: false }),
      isTickGone: indexes.some((index) => unticked.includes(index)),
      offBranch: lost.findLast(({ isCommitGone }) => isCommitGone)?.task,
    });
    status(`${ids.join(', ')}: open again, since the work has gone.`, { importance: 'critical' });
    throw (this.stop = new HarnessError(occasion === 'resumed' ? 'INVALID_USAGE' : 'WORK_LOST', message));
  }

  private async advance(occasion: Occasion, now: State, { changes, tasks, wiped }: Losses): Promise<void> {
    const { history } = this;
    const isUsersDoing = occasion === 'resumed' && history.isFinal;
    const tell = (message: string, changes: FileChange[]): void =>
      history.add({ loss: { name: `restore-${history.length}`, message, changes } });
    if (wiped.length > 0 && !isUsersDoing)
      tell(
        `Work that you had not committed was deleted or overwritten in ${nameSome(wiped.map(({ path }) => path))}.`,
        wiped,
      );
    const removed = tasks.filter(
      ({ task, isAllGone, reset }) =>
        (isAllGone || reset !== 'none') && !task.isCommitDue && this.board.isDone(task.index),
    );
    // For a file that several of them changed, the restore starts from before the first.
    const undone = new Map(
      removed
        .flatMap(({ files }) => files)
        .reverse()
        .map((file) => [file.path, file]),
    );
    if (removed.length > 0)
      tell(removed.map((damage) => this.describe(damage)).join(' '), [...undone.values()].reverse());

    const isWork = occasion === 'worked' || (occasion === 'resumed' && !isUsersDoing);
    const committed = await this.moveHead(now.head);
    const isFinal = occasion === 'final';
    if (
      changes.length > 0 ||
      now.head !== history.last?.head ||
      isFinal !== history.isFinal ||
      history.isStopped
    ) {
      history.add({
        state: now,
        isFinal,
        touched: isWork ? changes.filter(({ path }) => !history.touched.has(path)) : [],
        released: [
          ...committed,
          ...changes.flatMap(({ path }) => (!isWork && history.touched.has(path) ? path : [])),
        ],
      });
    }
    await this.reports.update(history.losses, now.tree, changes);
  }

  private describe({ task, files, isAllGone }: Damage): string {
    const [{ id }, names] = [this.board.tree.at(task.index), nameSome(files.map(({ path }) => path))];
    return `${id} stays ticked, but later work removed ${isAllGone ? `all its changes (${names})` : `its changes to ${names}`}.`;
  }

  /** Keeps the commit from `git gc`, and gives the touched files that differ in it from the last one. */
  private async moveHead(head: string): Promise<string[]> {
    const { history, project } = this;
    if (head === history.last?.head) return [];
    if (project.store.isRecorded) await project.store.setRef('resume/head', head);
    const changes = await changesBetween(
      project.snapshots.git.runWithoutIndex,
      history.last?.head ?? head,
      head,
    );
    return changes.flatMap(({ path }) => (history.touched.has(path) ? path : []));
  }
}
