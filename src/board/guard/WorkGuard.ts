import { existsSync } from 'node:fs';
import { codeOf, HarnessError, toError } from '../../events/HarnessError';
import { allOrFirstError } from '../../git/git';
import { formatPaths, toFsPath, toGitPath } from '../../git/gitPaths';
import { readBranch, readHead } from '../../git/repository';
import type { TakeOptions } from '../../git/Snapshots';
import { changesBetween } from '../../git/trees';
import { requireScope } from '../../scope/findScope';
import { status } from '../../scope/publish';
import { resumedRunIds } from '../../steps/Recording';
import { type OpenProject, Project } from '../../workspace/Project';
import type { Ticks } from '../Ticks';
import { findLosses, findLostTasks, type Losses } from './findLosses';
import { History, type State } from './History';
import { LossReports } from './LossReports';

/** When the guard inspects the folder. Changes found 'afterTask' are that task's; those found 'whileIdle' are not. */
type Timing = 'whileIdle' | 'afterTask' | 'onResume' | 'atEnd';

/**
 * Compares each state of the user's folder with the one before. It stops the run when a finished task's work has
 * gone along with its tick or its commit, and reports any other lost work. It changes no file but the task file.
 */
export class WorkGuard {
  readonly history = new History();
  start?: State;
  /** From the repository's root, in latin1. */
  readonly taskFiles = new Set<string>();
  private readonly reports: LossReports;
  private readonly knownPaths = new Set<string>();
  private ignoredAtStart: readonly string[] = [];
  private hasGitFailed = false;
  private lostWorkError?: HarnessError;

  private constructor(
    readonly project: OpenProject,
    private readonly ticks: Ticks,
  ) {
    this.addTaskFiles();
    this.reports = new LossReports(project, this.history, ticks, this.taskFiles);
  }

  /** There is no guard outside git, or under a test's fake clock. */
  static async open(ticks: Ticks): Promise<WorkGuard | undefined> {
    // Sinon's fake timers, which jest and our test kit use, would deadlock with git.
    if ('clock' in setTimeout) return undefined;
    const project = await Project.current()
      .openForSnapshots()
      .catch(() => undefined);
    if (!project) return undefined;
    const guard = new WorkGuard(project, ticks);
    const { isStopped } = guard.history;
    const quietSince = performance.now();
    await guard.unlessGitFails(() => guard.includeTaskFiles());
    guard.start = await guard.inspect(resumedRunIds().length > 0 ? 'onResume' : 'whileIdle', { quietSince });
    guard.ignoredAtStart = project.snapshots.ignored.current;
    // The user has restored the lost work, so its tasks get their ticks back.
    if (isStopped && guard.start) ticks.restoreBoxes((index) => ticks.isDone(index));
    return guard;
  }

  /** Looks for lost work, and returns the present state unless git fails. Fails with `WORK_LOST` to stop the run. */
  async inspect(
    timing: Timing,
    { isConfirmed = false, quietSince }: TakeOptions = {},
  ): Promise<State | undefined> {
    if (this.lostWorkError) throw this.lostWorkError;
    this.addTaskFiles();
    return this.unlessGitFails(async () => {
      const { project, history, taskFiles } = this;
      const { last } = history;
      const options = { isConfirmed, protectsIgnored: timing !== 'afterTask' };
      let now = await this.takeState({ ...options, quietSince });
      let losses: Losses = { changes: [], tasks: [], wiped: [] };
      if (last) {
        losses = await findLosses({ project, history, last, now, taskFiles });
        // Files that a damaged index has dropped would look wiped, so a loss needs a confirmed snapshot.
        if (losses.tasks.length + losses.wiped.length > 0) {
          now = await this.takeState({ ...options, isConfirmed: true });
          losses = await findLosses({ project, history, last, now, taskFiles });
        }
        await this.stopIfTasksAreLost(timing, last, losses);
      }
      await this.recordState(timing, now, losses);
      await this.reports.report(now.tree, losses.changes);
      return now;
    });
  }

  /** A done task's open box may mean that its work has gone. */
  async inspectIfUnticked(timing: Timing): Promise<void> {
    if (this.lostWorkError) throw this.lostWorkError;
    if (this.ticks.findUnticked().length > 0)
      await Project.current().lock.runExclusive(() => this.inspect(timing));
  }

  /** Only lost work may replace the error that is already being reported. */
  async inspectAfterFailure(timing: Timing): Promise<void> {
    if (this.lostWorkError || requireScope().reason) return;
    await this.inspect(timing).catch((error: unknown) => {
      if (error === this.lostWorkError) throw error;
    });
  }

  async close(hasFailed: boolean): Promise<void> {
    const { store, repository } = this.project;
    await (hasFailed ? this.inspectAfterFailure('atEnd') : this.inspect('atEnd'));
    if (!hasFailed) store.keepsStart = (await this.unlessGitFails(() => this.hasChangedUserWork())) ?? true;
    const gone = this.ignoredAtStart.filter((path) => !existsSync(toFsPath(repository.top, path)));
    if (gone.length === 0) return;
    const message = `These ignored files have gone, and snapshots hold no ignored file: ${formatPaths(gone)}`;
    status(message, { importance: 'critical' });
  }

  /** Records the commit that a task ended with, if the workflow or an agent made one. */
  recordCommit(index: number): Promise<void> {
    return this.unlessGitFails(async () => {
      const { last, tasks } = this.history;
      const task = tasks.get(index);
      if (!task || !last || task.commit) return;
      if (this.ticks.wasTickedBeforeResume(index) && !task.isCommitDue) return;
      const head = await readHead(this.project.repository);
      if (head === task.head && !task.isCommitDue) return;
      const [branch, released] = await allOrFirstError([
        readBranch(this.project.repository.git),
        this.followHead(head),
      ]);
      this.history.add({
        task: { ...task, isCommitDue: false, commit: head, branch },
        state: { ...last, head },
        released,
      });
    });
  }

  async takeState(options?: TakeOptions): Promise<State> {
    const [tree, head] = await Promise.all([
      Project.current().take({ isConfirmed: false, protectsIgnored: false, ...options }),
      readHead(this.project.repository),
    ]);
    return { tree, head };
  }

  /** If git fails in `work`, reports that once and lets the run continue. */
  async unlessGitFails<T>(work: () => Promise<T>): Promise<T | undefined> {
    const scope = requireScope();
    const result = work();
    scope.hold(result);
    try {
      return await result;
    } catch (error) {
      if (error === this.lostWorkError || codeOf(error) === 'CHANGES_TOO_LARGE' || scope.reason) throw error;
      const message = `The run cannot tell whether work has gone from your files: ${toError(error).message}`;
      if (!this.hasGitFailed) status(message, { importance: 'critical' });
      this.hasGitFailed = true;
      return undefined;
    }
  }

  /** Whether the run changed a file that had uncommitted work. Not every loss there is noticed. */
  private async hasChangedUserWork(): Promise<boolean> {
    const { first, last } = this.history;
    if (!first || !last) return true;
    const git = this.project.snapshots.git.runWithoutIndex;
    const changed = new Set((await changesBetween(git, first.tree, last.tree)).map(({ path }) => path));
    const uncommitted = await changesBetween(git, first.head, first.tree);
    return uncommitted.some(({ path, after }) => after && changed.has(path));
  }

  private addTaskFiles(): void {
    for (const path of this.ticks.paths) {
      const inside = !this.knownPaths.has(path) && toGitPath(this.project.repository.top, path);
      this.knownPaths.add(path);
      if (inside) this.taskFiles.add(inside);
    }
  }

  /** Adds the task files to the snapshots even if git ignores them, so that they can be restored. */
  private async includeTaskFiles(): Promise<void> {
    const { snapshots } = this.project;
    await snapshots.take({ isConfirmed: false });
    const ignored = [...this.taskFiles].filter((path) => snapshots.ignored.withholds(path));
    for (const path of ignored) snapshots.ignored.followed.add(path);
    if (ignored.length > 0) await snapshots.follow(ignored);
  }

  private async stopIfTasksAreLost(timing: Timing, last: State, losses: Losses): Promise<void> {
    const { ticks, history, taskFiles } = this;
    const lost = findLostTasks(ticks, losses, taskFiles);
    if (!lost) return;
    history.add({ stoppedFor: lost.paths });
    ticks.reopen(lost.indexes, { restoresOtherBoxes: timing !== 'onResume' });
    const refName = `restore-${history.entryCount}`;
    const message = await this.reports.describeLostTasks(lost, refName, last, await this.takeState());
    status(`${lost.ids.join(', ')}: open again, since the work has gone.`, { importance: 'critical' });
    this.lostWorkError = new HarnessError(timing === 'onResume' ? 'INVALID_USAGE' : 'WORK_LOST', message);
    throw this.lostWorkError;
  }

  private async recordState(timing: Timing, now: State, losses: Losses): Promise<void> {
    const { history } = this;
    const isByUser = timing === 'onResume' && history.isFinal;
    const isByTask = timing === 'afterTask' || (timing === 'onResume' && !isByUser);
    const isFinal = timing === 'atEnd';
    this.reports.record(losses, isByUser);
    const committed = await this.followHead(now.head);
    const { changes } = losses;
    const isSame = changes.length === 0 && now.head === history.last?.head && isFinal === history.isFinal;
    if (isSame && !history.isStopped) return;
    const touched = changes.filter(({ path }) => isByTask && !history.touched.has(path));
    const edited = changes.flatMap(({ path }) => (!isByTask && history.touched.has(path) ? path : []));
    history.add({ state: now, isFinal, touched, released: [...committed, ...edited] });
  }

  /** Protects a new HEAD from `git gc`, and returns the touched files that differ from the previous HEAD. */
  private async followHead(head: string): Promise<string[]> {
    const { history } = this;
    const { store, snapshots } = this.project;
    if (head === history.last?.head) return [];
    if (store.isRecorded) await store.setRef('resume/head', head);
    const changes = await changesBetween(snapshots.git.runWithoutIndex, history.last?.head ?? head, head);
    return changes.flatMap(({ path }) => (history.touched.has(path) ? path : []));
  }
}
