import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { toError } from '../events/HarnessError';
import { runsFolder } from '../process/paths';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';

/** Saves changes that would otherwise be lost, under the task's name. Gives the path, from the run's directory. */
export function keepPatch(patch: string): string {
  const { run, metadata } = requireScope();
  const task = (metadata.taskId ?? 'work').replace(/^\.|[^\w.-]+/g, '_').slice(0, 60);
  const hash = createHash('sha1').update(patch).digest('hex').slice(0, 8);
  const path = join(runsFolder(run.cwd, 'patches'), `${task}-${hash}.patch`);
  writeFileSync(path, patch);
  return relative(run.cwd, path);
}

/** Keeps the changes of work that has failed, and tells the user where they are. It never fails itself. */
export async function keepChanges(changes: () => Promise<string>): Promise<void> {
  const say = (fate: string): void =>
    status(`The changes of ${requireScope().metadata.taskId ?? 'work'} ${fate}`, { importance: 'critical' });
  try {
    const patch = await changes();
    if (patch) say(`are kept in ${keepPatch(patch)}`);
  } catch (error) {
    // What stopped the work, such as a full disk, can stop this too, and must stay the run's error.
    say(`could not be kept: ${toError(error).message}`);
  }
}
