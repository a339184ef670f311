import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Mutex } from 'async-mutex';
import { codeOf, HarnessError, toError } from '../events/HarnessError';
import { requireSupportedGit } from '../git/git';
import { nameSome } from '../git/gitPaths';
import { unstoredIn } from '../git/LargeFiles';
import { editTree } from '../git/mergeChanges';
import { type OpenFolder, openSnapshots } from '../git/openSnapshots';
import type { TakeOptions } from '../git/Snapshots';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import type { Run } from '../scope/Run';
import { recordingFiles, resumedRunIds } from '../steps/Recording';
import { RunStore } from './RunStore';

/** The user's folder, and what the run keeps in its repository. */
export interface OpenProject extends OpenFolder {
  store: RunStore;
}

/** Opens snapshots of a folder that leave out the run's own files, and the ignored files that it has withheld so far. */
export async function openRunSnapshots(
  run: Run,
  dir: string,
  options?: { lasting: boolean },
): Promise<OpenFolder> {
  const folder = await openSnapshots(dir, [join(dir, '.harness/runs'), ...recordingFiles(run)], options);
  folder.snapshots.ignored.withhold(new RunStore(folder.repository, run).withheld());
  return folder;
}

const projectOf = (run: Run): Project => new Project(run);

/**
 * The user's repository, as the tasks of one run share it. Its snapshots are kept among the
 * repository's own objects, as a stash is, so a resumed run finds them by their ids.
 */
export class Project {
  /** Whoever changes the user's files, or starts from them, takes a turn. */
  readonly turns = new Mutex();
  /** How many merges have changed those files. */
  merges = 0;
  /** Why a merge could not be committed. It waits in the files, so no other may be merged over it. */
  commitFailure?: Error;
  private opened?: Promise<OpenProject>;
  private supported?: Promise<void>;
  private readonly kept = new Set<string>();
  /** The last of those snapshots, without its large files. */
  private lastKept?: string;
  private readonly exposed = new Set<string>();

  constructor(private readonly run: Run) {}

  /** The current run's project. */
  static current(): Project {
    return requireScope().run.get(projectOf);
  }

  /** For merges and commits. Refuses a directory outside git, and a git that is too old. */
  async open(): Promise<OpenProject> {
    try {
      await (this.supported ??= requireSupportedGit(
        'Parallel work and commits',
        'leave out --parallel and --commit',
      ));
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
      const opened = (this.opened = this.find());
      this.run.onClose(async () => {
        const { snapshots, store } = await opened;
        await this.turns.runExclusive(() => snapshots.close());
        if (this.run.root.outcome?.status === 'complete' && store.isRecorded) await store.complete();
      });
    }
    return this.opened;
  }

  /** The id of a tree that holds the files as they are now. It is kept for a resume. */
  async take(options?: TakeOptions): Promise<string> {
    const { snapshots, store } = await this.openForSnapshots();
    const tree = await snapshots.take(options);
    store.saveWithheld(snapshots.ignored.paths);
    const exposed = snapshots.ignored.exposed.filter((path) => !this.exposed.has(path));
    for (const path of exposed) this.exposed.add(path);
    if (exposed.length > 0) {
      const message = `No longer ignored, and still left out of this run's commits and journal: ${nameSome(exposed)}`;
      status(message, { importance: 'critical' });
    }
    return this.keep(tree);
  }

  /** Keeps a snapshot from `git gc` until the run is complete, and gives its id. */
  async keep(tree: string): Promise<string> {
    const project = await this.openForSnapshots();
    if (!project.store.isRecorded || this.kept.has(tree)) return tree;
    const whole = await this.withoutLargeFiles(project, tree);
    await project.store.setRef(`resume/${tree}`, whole);
    if (this.kept.size === 0 && resumedRunIds(this.run).length === 0)
      await project.store.setRef('start', whole);
    this.kept.add(tree);
    this.lastKept = whole;
    return tree;
  }

  // A ref to a tree with content that is not stored would break `git gc`. The store holds the rest of such a tree.
  private async withoutLargeFiles({ snapshots: { git }, store }: OpenProject, tree: string): Promise<string> {
    const whole = await editTree(git, tree, await unstoredIn(git.runWithoutAlternate, tree, this.lastKept));
    if (whole === tree) return tree;
    const input = await git.runWithoutAlternate(
      ['pack-objects', '--revs', '--stdout', '--quiet', '--missing=allow-any'],
      {
        input: `${tree}\n^${whole}\n`,
      },
    );
    const env = { GIT_OBJECT_DIRECTORY: join(store.folder, 'objects') };
    await git.runWithoutAlternate(['unpack-objects', '-q'], { input, env });
    return whole;
  }

  private async find(): Promise<OpenProject> {
    const { run } = this;
    const folder = await openRunSnapshots(run, run.cwd, { lasting: true });
    const store = new RunStore(folder.repository, run);
    try {
      await store.open();
      if (store.isRecorded) {
        mkdirSync(join(store.folder, 'objects'), { recursive: true });
        folder.snapshots.git.write('objects/info/alternates', `${join(store.folder, 'objects')}\n`);
      }
      return { ...folder, store };
    } catch (error) {
      await folder.snapshots.close();
      throw error;
    }
  }
}
