import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, realpathSync, renameSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { git, outputOrEmpty } from '../git/git';
import type { Repository } from '../git/repository';
import { pathWithin } from '../process/paths';
import type { Run } from '../scope/Run';
import { recordingPathsKey, resumedRunIds } from '../steps/Recording';
import { deleteRefs, listStores, OWNER, refsGit, STORES } from './StoredSnapshots';

/**
 * What a run keeps in the user's repository, for as long as its recording exists: refs under
 * `refs/harness/<name>/`, which keep objects from `git gc`, and files in `.git/harness/v1/<name>/`.
 */
export class RunStore {
  readonly folder: string;
  readonly isRecorded: boolean;
  /** Whether the first snapshot outlasts a complete run. */
  keepsStart = false;
  private readonly name: string;
  /** The recording's path. Relative to the top if it is in the repository, so that the project can be moved. */
  private readonly recording?: string;
  private readonly isResumed: boolean;
  private savedWithheld?: string;

  constructor(
    private readonly repository: Repository,
    private readonly run: Run,
  ) {
    const { top, gitDir, commonDir } = repository;
    const file = run.get(recordingPathsKey).find((file) => existsSync(file));
    const path = file && realpathSync(file);
    this.recording = path && (pathWithin(top, path) ?? path);
    this.isRecorded = path !== undefined;
    this.isResumed = resumedRunIds(run).length > 0;
    // Linked worktrees share their refs, so the name includes the git directory.
    const hash = createHash('sha1').update(`${pathWithin(commonDir, gitDir)} ${this.recording}`);
    const label = basename(dirname(this.recording ?? '')).replace(/[^\w-]/g, '');
    this.name = path ? `${label || 'run'}-${hash.digest('hex').slice(0, 6)}` : run.id;
    this.folder = join(gitDir, STORES, this.name);
  }

  /** Creates the store, and removes the stores whose recordings are gone. */
  async open(): Promise<void> {
    if (this.recording === undefined) return;
    for (const store of listStores(this.repository)) {
      const isReplaced = store.name === this.name && !this.isResumed;
      if (isReplaced || (!store.isDetached && !existsSync(store.recording))) await store.remove();
    }
    this.write(OWNER, JSON.stringify(this.recording));
  }

  /** Points one of the run's refs at an object, and returns the ref's full name. */
  async setRef(name: string, id: string): Promise<string> {
    const ref = `refs/harness/${this.name}/${name}`;
    await refsGit(this.repository)(['update-ref', '--no-deref', ref, id]);
    return ref;
  }

  /** Drops the refs that only a resume needs, and the first snapshot unless `keepsStart` is set. */
  async complete(): Promise<void> {
    const names = this.keepsStart ? ['resume/'] : ['resume/', 'start'];
    await deleteRefs(this.repository, ...names.map((name) => `refs/harness/${this.name}/${name}`));
  }

  /** The ignored files that the run has withheld from its snapshots so far, also before it was resumed. */
  readWithheld(): string[] {
    const saved = this.read<{ runId: string; paths: string[] }>('withheld.json');
    return saved && (this.isResumed || saved.runId === this.run.id) ? saved.paths : [];
  }

  saveWithheld(paths: readonly string[]): void {
    const content = JSON.stringify({ runId: this.run.id, paths });
    if (this.isRecorded && content !== this.savedWithheld) this.write('withheld.json', content);
    this.savedWithheld = content;
  }

  /** Writes a file of the store atomically. */
  private write(name: string, content: string): void {
    const path = join(this.folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.new`, content);
    renameSync(`${path}.new`, path);
  }

  private read<T>(name: string): T | undefined {
    try {
      return JSON.parse(readFileSync(join(this.folder, name), 'utf8')) as T;
    } catch {
      return undefined;
    }
  }
}

/** The ref of a run's first snapshot, if that snapshot differs from the commit at HEAD. */
export async function findUncommittedStart(cwd: string, journalId: string): Promise<string | undefined> {
  const pattern = `refs/harness/${journalId}-*/start`;
  const found = await outputOrEmpty(git(cwd, ['for-each-ref', '--format=%(objectname) %(refname)', pattern]));
  const [tree, ref] = found.split(' ');
  return tree === (await outputOrEmpty(git(cwd, ['rev-parse', 'HEAD^{tree}']))) ? undefined : ref;
}
