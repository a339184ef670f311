import { Disk } from '../../git/Disk';
import type { Git } from '../../git/git';
import { isUnder, toLatin1 } from '../../git/gitPaths';
import { type Change, changesBetween, editTree } from '../../git/trees';
import type { Scope } from '../../scope/Scope';
import { memo, type Memo } from '../../steps/Memo';
import { Project } from '../../workspace/Project';
import { rebaseOnEdits } from '../../workspace/rebaseOnEdits';
import type { WorkGuard } from './WorkGuard';

/** The value of one 'own changes' memo, and so stored format. Each replaces the one before. */
interface Entry {
  /** The snapshot from which the files differ only by the task's work. */
  base: string;
  /** The last snapshot that the task is known to have made. */
  seen: string;
  /** The task stopped at `seen` with no agent running, so later changes are someone else's. */
  isLeft?: true;
  /** The latin1 paths in which the task's changes cannot be told from the user's. */
  doubtful: string[];
}

/** Tells a task's changes in the user's folder from those that others made while the task was stopped. */
export class OwnChanges {
  private readonly step: Memo<Entry>;
  private entry?: Entry;
  /** An earlier run has worked on the task. */
  readonly isResumed: boolean;

  /** `scope` holds the records. It must outlast the task, which a cancel closes. */
  constructor(
    private readonly guard: WorkGuard,
    private readonly scope: Scope,
    key: string,
  ) {
    this.step = memo('own changes', key);
    for (const entry of scope.enter(() => this.step.allRecorded)) this.add(entry);
    this.isResumed = this.entry !== undefined;
  }

  /** Undefined where the start of the work is not known. */
  get base(): string | undefined {
    return this.entry?.base;
  }

  /** `start` is a confirmed snapshot from before any work, if there is one. */
  async begin(start?: string): Promise<void> {
    const { entry } = this;
    if (!entry) return void (start && this.add({ base: start, seen: start, doubtful: [] }));
    // If git fails below, the old base would count everybody's changes as the task's.
    this.entry = undefined;
    const now = await Project.current().take();
    const { from, mixed } = entry.isLeft
      ? await rebaseOnEdits(entry.base, entry.seen, now)
      : {
          from: entry.base,
          mixed: (await changesBetween(this.git, entry.seen, now)).map(({ path }) => path),
        };
    this.add({ base: from, seen: now, doubtful: [...new Set([...entry.doubtful, ...mixed])] });
  }

  see(tree: string): void {
    if (this.entry && this.entry.seen !== tree) this.add({ ...this.entry, seen: tree });
  }

  async leave(): Promise<void> {
    if (this.entry) this.add({ ...this.entry, seen: (await this.guard.takeState()).tree, isLeft: true });
  }

  /** The part of the present files that is surely the task's work, and the changed files that may not be. */
  async separate(): Promise<{ change: Change; doubtful: string[] }> {
    const { base, doubtful } = this.entry as Entry;
    const { project, taskFiles } = this.guard;
    const to = await Project.current().take({ protectsIgnored: false });
    const disk = new Disk(project.repository.top);
    // A file also leaves the snapshots when git comes to ignore it.
    const all = (await changesBetween(this.git, base, to)).filter(
      ({ path, after }) => !taskFiles.has(path) && (after || !disk.file(path)),
    );
    const others = new Set(doubtful);
    const isOwn = (path: string): boolean => !others.has(path) && isUnder(toLatin1(project.folder), path);
    const undone = all.flatMap(({ path, before, after }) =>
      isOwn(path) ? { path, before: after, after: before } : [],
    );
    const from = await Project.current().keep(await editTree(project.snapshots.git, to, undone));
    return { change: { from, to }, doubtful: all.flatMap(({ path }) => (isOwn(path) ? [] : path)) };
  }

  private get git(): Git {
    return this.guard.project.snapshots.git.runWithoutIndex;
  }

  private add(entry: Entry): void {
    this.entry = this.scope.enter(() => this.step.runSync(() => entry));
  }
}
