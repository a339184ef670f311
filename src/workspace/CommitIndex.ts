import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Git } from '../git/git';
import type { Repository } from '../git/repository';
import { tempPrefix } from '../process/paths';
import type { Run } from '../scope/Run';

/** With `core.ignoreStat`, git flags each entry that it writes as unchanged for good. */
const NO_FLAGS = { 'core.ignoreStat': 'false' };

/**
 * The temporary index through which a run commits. It is kept from one commit to the next, since with a new index
 * `git commit` reads every file of the project.
 */
export class CommitIndex {
  /** Holds the index, and the other files of a commit. */
  readonly folder = mkdtempSync(`${tempPrefix()}index-`);
  readonly path = join(this.folder, 'index');
  /** The commit whose files the index holds, if that is known. */
  holds?: string;

  constructor(
    private readonly repository: Repository,
    run: Run,
  ) {
    run.onClose(() => rm(this.folder, { recursive: true, force: true }));
  }

  /** Runs `stage` on an index that holds `head`. If it fails on the kept index, it gets a new one. */
  async stageOn<T>(head: string, stage: (git: Git) => Promise<T>): Promise<T> {
    const git: Git = (args, options) =>
      this.repository.git(args, { ...options, config: NO_FLAGS, env: { GIT_INDEX_FILE: this.path } });
    const stageAfresh = async (): Promise<T> => {
      await rm(this.path, { force: true });
      await git(['read-tree', head]);
      return stage(git);
    };
    const isKept = this.holds === head;
    this.holds = undefined;
    return isKept ? stage(git).catch(stageAfresh) : stageAfresh();
  }
}
