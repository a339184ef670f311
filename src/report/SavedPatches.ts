import { lstatSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { HarnessEvent } from '../events/HarnessEvent';
import { succeeds } from '../git/git';
import type { Repository } from '../git/repository';
import { tryRead } from '../process/tryRead';
import { runsPath } from '../process/paths';
import type { TaskOverview } from '../sinks/overview/TaskTable';

const PATCH_PATH = /\.harness[/\\]runs[/\\]patches[/\\]([\w.-]+\.patch)/g;

/** The saved patches that a run has told the user of. A journal has no other list of them. */
export class PatchMentions {
  private readonly mentions: { name: string; task?: TaskOverview; isWarning: boolean }[] = [];

  get names(): string[] {
    return this.mentions.map(({ name }) => name);
  }

  /** Those that no later attempt has replaced: the run warned of them, or their task did not pass. */
  get unreplaced(): string[] {
    return this.mentions.flatMap(({ name, task, isWarning }) =>
      isWarning || task?.state !== 'passed' ? name : [],
    );
  }

  observe(event: HarnessEvent, task: TaskOverview | undefined): void {
    const text = 'message' in event ? event.message : 'error' in event ? event.error?.message : undefined;
    const isWarning = event.topic !== 'harness:status' || event.metadata.importance === 'critical';
    for (const [, name = ''] of typeof text === 'string' ? text.matchAll(PATCH_PATH) : [])
      this.mentions.push({ name, task, isWarning });
  }
}

/** The files in `.harness/runs/patches`. It sees none through a symbolic link. */
export class SavedPatches {
  /** When each was saved, by its name. */
  readonly savedAt = new Map<string, number>();
  private readonly folder: string;

  constructor(
    cwd: string,
    private readonly repository: Repository | undefined,
  ) {
    this.folder = join(runsPath(cwd), 'patches');
    if (!tryRead(() => lstatSync(this.folder))?.isDirectory()) return;
    for (const name of readdirSync(this.folder)) {
      const stats = tryRead(() => lstatSync(join(this.folder, name)));
      if (name.endsWith('.patch') && stats?.isFile()) this.savedAt.set(name, stats.mtimeMs);
    }
  }

  /** Whether the patch exists, and its changes are not in the user's files. */
  async holdsWork(name: string): Promise<boolean> {
    if (!this.savedAt.has(name)) return false;
    const input = readFileSync(join(this.folder, name));
    return !(
      this.repository && (await succeeds(this.repository.git(['apply', '--reverse', '--check'], { input })))
    );
  }

  remove(name: string): void {
    rmSync(join(this.folder, name), { force: true });
  }
}
