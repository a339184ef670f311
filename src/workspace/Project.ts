import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Mutex } from 'async-mutex';
import { codeOf, HarnessError, toError } from '../events/HarnessError';
import { requireSupportedGit } from '../git/git';
import { formatPaths } from '../git/gitPaths';
import { findUnstored } from '../git/LargeFiles';
import { type OpenFolder, type OpenOptions, openSnapshots } from '../git/openSnapshots';
import type { TakeOptions } from '../git/Snapshots';
import { editTree } from '../git/trees';
import { runsPath } from '../process/paths';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import type { Run } from '../scope/Run';
import { recordingFiles, resumedRunIds } from '../steps/Recording';
import type { CommitIndex } from './CommitIndex';
import { RecordedMerges } from './RecordedMerges';
import { RunStore } from './RunStore';

/** The user's folder, and what the run keeps in its repository. */
export interface OpenProject extends OpenFolder {
  store: RunStore;
}

/** Opens snapshots of a folder that leave out the run's own files, and the ignored files withheld so far. */
export async function openRunSnapshots(run: Run, dir: string, options?: OpenOptions): Promise<OpenProject> {
  const folder = await openSnapshots(dir, [runsPath(dir), ...recordingFiles(run)], options);
  const store = new RunStore(folder.repository, run);
  folder.snapshots.ignored.withhold(store.readWithheld());
  return { ...folder, store };
}

const projectKey = (run: Run): Project => new Project(run);

/**
 * The user's repository, as the tasks of one run share it. Its snapshots are kept among the
 * repository's own objects, as a stash is, so a resumed run finds them by their ids.
 */
export class Project {
  /** Held while changing the user's files, or starting a worktree from them. */
  readonly lock = new Mutex();
  readonly recordedMerges = new RecordedMerges();
  /** How many merges have changed the user's files. */
  merges = 0;
  /** When, by `performance.now()`, the last merge left the lock. */
  mergedAt = 0;
  /** Why a merge could not be committed. It is still in the files, so no other merge may follow it. */
  commitFailure?: Error;
  /** Made for the first commit. */
  commitIndex?: CommitIndex;
  /** The run skipped a task, so it may be resumed even though it completes. */
  hasWorkLeft = false;
  private opened?: Promise<OpenProject>;
  private supported?: Promise<void>;
  private readonly kept = new Set<string>();
  /** The last kept snapshot, without its large files. */
  private lastKept?: string;
  private readonly reportedExposed = new Set<string>();

  constructor(private readonly run: Run) {}

  /** The current run's project. */
  static current(): Project {
    return requireScope().run.get(projectKey);
  }

  /** Opens the project for merges and commits. Refuses a directory outside git, and a git that is too old. */
  async open(): Promise<OpenProject> {
    try {
      this.supported ??= requireSupportedGit(
        'Parallel work and commits',
        'leave out --parallel and --commit',
      );
      await this.supported;
      return await this.openForSnapshots();
    } catch (cause) {
      if (codeOf(cause) === 'INVALID_USAGE') throw cause;
      const message = `Parallel work and commits need git, and cannot be done in ${this.run.cwd}: ${toError(cause).message}.`;
      throw new HarnessError('INVALID_USAGE', message, { cause });
    }
  }

  /** Works with any git, and fails with `GIT_FAILED` outside a repository. */
  openForSnapshots(): Promise<OpenProject> {
    if (!this.opened) {
      const opened = (this.opened = this.openWithStore());
      this.run.onClose(async () => {
        const { snapshots, store } = await opened;
        await this.lock.runExclusive(() => snapshots.close());
        const isFinished = this.run.root.outcome?.status === 'complete' && !this.hasWorkLeft;
        if (isFinished && store.isRecorded) await store.complete();
      });
    }
    return this.opened;
  }

  /** Takes a snapshot, and keeps it for a resume. */
  async take(options?: TakeOptions): Promise<string> {
    const { snapshots, store } = await this.openForSnapshots();
    const tree = await snapshots.take(options);
    store.saveWithheld([...snapshots.ignored.withheld]);
    const exposed = snapshots.ignored.exposed.filter((path) => !this.reportedExposed.has(path));
    for (const path of exposed) this.reportedExposed.add(path);
    if (exposed.length > 0) {
      const message = `No longer ignored, and still left out of this run's commits and journal: ${formatPaths(exposed)}`;
      status(message, { importance: 'critical' });
    }
    return this.keep(tree);
  }

  /** Protects a snapshot from `git gc` until the run is complete, and returns its id. */
  async keep(tree: string): Promise<string> {
    const project = await this.openForSnapshots();
    if (!project.store.isRecorded || this.kept.has(tree)) return tree;
    const stored = await this.withoutLargeFiles(project, tree);
    await project.store.setRef(`resume/${tree}`, stored);
    if (this.kept.size === 0 && resumedRunIds(this.run).length === 0)
      await project.store.setRef('start', stored);
    this.kept.add(tree);
    this.lastKept = stored;
    return tree;
  }

  // A ref to a tree with unstored content would break `git gc`, so the rest of such a tree goes into the store.
  private async withoutLargeFiles({ snapshots: { git }, store }: OpenProject, tree: string): Promise<string> {
    const unstored = await findUnstored(git.runWithoutAlternate, tree, this.lastKept);
    const stored = await editTree(git, tree, unstored);
    if (stored === tree) return tree;
    const pack = ['pack-objects', '--revs', '--stdout', '--quiet', '--missing=allow-any'];
    const input = await git.runWithoutAlternate(pack, { input: `${tree}\n^${stored}\n` });
    const env = { GIT_OBJECT_DIRECTORY: join(store.folder, 'objects') };
    await git.runWithoutAlternate(['unpack-objects', '-q'], { input, env });
    return stored;
  }

  private async openWithStore(): Promise<OpenProject> {
    const project = await openRunSnapshots(this.run, this.run.cwd, { persistent: true });
    const { snapshots, store } = project;
    try {
      await store.open();
      if (store.isRecorded) {
        mkdirSync(join(store.folder, 'objects'), { recursive: true });
        snapshots.git.write('objects/info/alternates', `${join(store.folder, 'objects')}\n`);
      }
      return project;
    } catch (error) {
      await snapshots.close();
      throw error;
    }
  }
}
