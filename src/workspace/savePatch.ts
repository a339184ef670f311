import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { toError } from '../events/HarnessError';
import { runsFolder } from '../process/paths';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';

/** Saves a patch under the task's name, and returns its path from the run's directory. */
export function savePatch(patch: string): string {
  const { run, metadata } = requireScope();
  const task = (metadata.taskId ?? 'work').replace(/^\.|[^\w.-]+/g, '_').slice(0, 60);
  const hash = createHash('sha1').update(patch).digest('hex').slice(0, 8);
  const path = join(runsFolder(run.cwd, 'patches'), `${task}-${hash}.patch`);
  writeFileSync(path, patch);
  return relative(run.cwd, path);
}

/** Saves the changes of failed work, tells the user where they are, and returns that path. It never throws. */
export async function saveChanges(
  changes: () => Promise<string>,
  { isInSummary = true } = {},
): Promise<string | undefined> {
  const report = (outcome: string, isCritical: boolean): void =>
    status(`The changes of ${requireScope().metadata.taskId ?? 'work'} ${outcome}`, {
      importance: isCritical ? 'critical' : undefined,
    });
  try {
    const patch = await changes();
    const path = patch ? savePatch(patch) : undefined;
    if (path) report(`are kept in ${path}`, isInSummary);
    return path;
  } catch (error) {
    // Whatever stopped the work, such as a full disk, can fail here too, and must remain the run's error.
    report(`could not be kept: ${toError(error).message}`, true);
    return undefined;
  }
}
