import { lstatSync, readdirSync, readFileSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type Git, withLockRetry } from '../git/git';
import type { Repository } from '../git/repository';
import { tryRead } from '../process/tryRead';

/** `v1` is the version of the stored format. */
export const STORES = 'harness/v1';
/** The file of a store that names its recording. */
export const OWNER = 'recording.json';
/** That file's name once the store is to outlast the recording. No release prunes a store that lacks `OWNER`. */
const FORMER_OWNER = 'former-recording.json';

/** The store of some run, as others see it. `RunStore` is the run's own view. */
export class StoredSnapshots {
  private readonly folder: string;

  constructor(
    private readonly repository: Repository,
    readonly name: string,
    /** An absolute path. */
    readonly recording: string,
    readonly isDetached: boolean,
  ) {
    this.folder = join(repository.gitDir, STORES, name);
  }

  /** When its run last started, in milliseconds since 1970. */
  get createdAt(): number {
    return lstatSync(join(this.folder, this.isDetached ? FORMER_OWNER : OWNER)).mtimeMs;
  }

  /** The refs from which the user may want to restore files, less those whose files a recent commit has too. */
  async listRestoreRefs(): Promise<string[]> {
    const prefix = `refs/harness/${this.name}/`;
    const list = async (...args: string[]): Promise<string[]> =>
      String(await this.repository.git(args))
        .split('\n')
        .slice(0, -1);
    const refs = (await list('for-each-ref', '--format=%(objectname) %(refname)', prefix))
      .map((line) => line.split(' ') as [id: string, ref: string])
      .filter(([, ref]) => !ref.startsWith(`${prefix}resume/`));
    if (refs.length === 0) return [];
    const committed = new Set(await list('log', '--branches', '-1000', '--no-show-signature', '--format=%T'));
    return refs.flatMap(([id, ref]) => (committed.has(id) ? [] : ref));
  }

  /** Keeps those refs after the recording has gone. */
  async detach(): Promise<void> {
    if (!this.isDetached) renameSync(join(this.folder, OWNER), join(this.folder, FORMER_OWNER));
    await deleteRefs(this.repository, `refs/harness/${this.name}/resume/`);
  }

  async remove(): Promise<void> {
    await deleteRefs(this.repository, `refs/harness/${this.name}/`);
    rmSync(this.folder, { recursive: true, force: true });
  }
}

/** The stores of this work tree, and not those of another linked worktree. It follows no symbolic link. */
export function listStores(repository: Repository): StoredSnapshots[] {
  const stores = join(repository.gitDir, STORES);
  if (tryRead(() => realpathSync(stores)) !== join(realpathSync(repository.gitDir), STORES)) return [];
  return readdirSync(stores, { withFileTypes: true }).flatMap((entry) => {
    const read = (file: string): unknown =>
      tryRead<unknown>(() => JSON.parse(readFileSync(join(stores, entry.name, file), 'utf8')));
    const owner = read(OWNER);
    const recording = owner ?? read(FORMER_OWNER);
    if (!entry.isDirectory() || typeof recording !== 'string') return [];
    return new StoredSnapshots(
      repository,
      entry.name,
      resolve(repository.top, recording),
      owner === undefined,
    );
  });
}

/** Git for changing the refs of stores, which is no business of the user's hooks. */
export function refsGit(repository: Repository): Git {
  return withLockRetry((args, options) =>
    repository.git(args, { ...options, config: { 'core.hooksPath': '/dev/null' } }),
  );
}

export async function deleteRefs(repository: Repository, ...prefixes: string[]): Promise<void> {
  const git = refsGit(repository);
  const input = await git(['for-each-ref', '--format=delete %(refname)', ...prefixes]);
  if (input.length > 0) await git(['update-ref', '--no-deref', '--stdin'], { input });
}
