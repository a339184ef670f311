import { realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { HarnessError, toError } from '../events/HarnessError';
import type { Run } from '../events/Scope';
import { scopeOf } from '../events/scopeOf';
import { callSettings } from '../runners/CallSettings';
import { findRepository, type Repository } from './findRepository';
import { pathWithin } from './pathWithin';
import { Snapshots } from './Snapshots';
import { Turns } from './Turns';

export interface OpenProject {
  repository: Repository;
  /** The run's directory, from the top of the repository. */
  folder: string;
  snapshots: Snapshots;
}

const projects = new WeakMap<Run, Project>();

/**
 * The user's repository, as the tasks of one run share it. Its snapshots are kept among the
 * repository's own objects, as a stash is, so a resumed run finds them by their ids.
 */
export class Project {
  /** Whoever changes the user's files, or starts from them, takes a turn. */
  readonly turns = new Turns();
  /** How many merges have changed those files. */
  merges = 0;
  private opened?: Promise<OpenProject>;

  private constructor(private readonly run: Run) {}

  /** That of the current run. */
  static current(): Project {
    const { run } = scopeOf();
    if (!projects.has(run)) projects.set(run, new Project(run));
    return projects.get(run) as Project;
  }

  /** Refuses a directory outside git. */
  open(): Promise<OpenProject> {
    if (!this.opened) {
      const opened = (this.opened = this.find());
      const close = (): void =>
        this.run.root.hold(opened.then(({ snapshots }) => this.turns.take(() => snapshots.close())));
      this.run.bus.events$.subscribe({ complete: close });
    }
    return this.opened;
  }

  /** The id of a tree that holds the files as they are now. */
  async take(): Promise<string> {
    return (await this.open()).snapshots.take();
  }

  private async find(): Promise<OpenProject> {
    const { cwd } = this.run;
    const repository = await findRepository(cwd).catch((cause: unknown) => {
      const message = `Parallel work and commits need git, and cannot be done in ${cwd}: ${toError(cause).message}.`;
      throw new HarnessError('INVALID_USAGE', message, { cause });
    });
    const exclude = [join(cwd, '.harness/runs'), ...callSettings(this.run).ownFiles];
    return {
      repository,
      folder: pathWithin(repository.top, await realpath(cwd)) ?? '',
      snapshots: await Snapshots.open(repository.top, exclude, { lasting: true }),
    };
  }
}
