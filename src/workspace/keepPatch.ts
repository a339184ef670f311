import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { scopeOf } from '../events/scopeOf';
import { runsFolder } from './runsFolder';

/** Saves changes that would otherwise be lost, under the task's name. Gives the path, from the run's directory. */
export function keepPatch(patch: string): string {
  const { run, metadata } = scopeOf();
  const task = (metadata.taskId ?? 'work').replace(/^\.|[^\w.-]+/g, '_').slice(0, 60);
  const hash = createHash('sha1').update(patch).digest('hex').slice(0, 8);
  const path = join(runsFolder(run.cwd, 'patches'), `${task}-${hash}.patch`);
  writeFileSync(path, patch);
  return relative(run.cwd, path);
}
