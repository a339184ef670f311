import { codeOf, HarnessError, toError } from '../events/HarnessError';
import type { Run } from '../events/Scope';
import { scopeOf } from '../events/scopeOf';
import { callSettings } from '../runners/CallSettings';
import { requireSupportedGit } from './gitVersion';
import { type OpenFolder, openSnapshots } from './openSnapshots';
import { Turns } from './Turns';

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
  private opened?: Promise<OpenFolder>;

  private constructor(private readonly run: Run) {}

  /** That of the current run. */
  static current(): Project {
    const { run } = scopeOf();
    if (!projects.has(run)) projects.set(run, new Project(run));
    return projects.get(run) as Project;
  }

  /** Refuses a directory outside git, and a git that is too old. */
  open(): Promise<OpenFolder> {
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

  private async find(): Promise<OpenFolder> {
    const { cwd } = this.run;
    try {
      await requireSupportedGit('Parallel work and commits', 'leave out --parallel and --commit');
      return await openSnapshots(cwd, callSettings(this.run).ownFiles, { lasting: true });
    } catch (cause) {
      if (codeOf(cause) === 'INVALID_USAGE') throw cause;
      const message = `Parallel work and commits need git, and cannot be done in ${cwd}: ${toError(cause).message}.`;
      throw new HarnessError('INVALID_USAGE', message, { cause });
    }
  }
}
