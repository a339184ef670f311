import { readdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { currentScope } from '../scope/Scope';
import { listProcesses } from './listProcesses';
import { findLiveRun } from './liveness';
import { tempPrefix } from './paths';
import { ProcessTree } from './ProcessTree';

const GIT_OF_RUN = 'HARNESS_GIT_OF_RUN';

/** Variables that mark a git command as the current run's, so that a later run waits for it to finish. */
export function gitMarker(): NodeJS.ProcessEnv {
  return { [GIT_OF_RUN]: currentScope()?.run.id };
}

/**
 * Stops the agents and commands that dead runs left, then removes their temporary files. A process is
 * recognised by a marker in its environment, never by a pid, which may have been reused. With nothing to
 * clear, this returns no promise.
 */
export function clearLeftovers(runIds: readonly string[]): Promise<void> | undefined {
  // The ids come from files, so one that is malformed must not match other file names.
  const ids = runIds.filter((id) => /^[\da-f-]{36}$/.test(id) && !findLiveRun(id));
  if (ids.length === 0) return undefined;
  const trees = ids.map((id) => new ProcessTree(id)).filter((tree) => tree.signal('SIGCONT').length > 0);
  const temp = dirname(tempPrefix());
  const files = readdirSync(temp).filter((name) =>
    ids.some((id) => name.startsWith(basename(tempPrefix(id)))),
  );
  if (trees.length + files.length === 0) return undefined;
  return Promise.all(trees.map((tree) => tree.stop())).then(async () => {
    // Git is left to finish: stopped halfway through a patch, it would lose a file.
    for (let polls = 0; polls < 3000 && isGitRunning(ids); polls++) await sleep(20);
    for (const name of files) await rm(join(temp, name), { recursive: true, force: true, maxRetries: 3 });
  });
}

function isGitRunning(runIds: readonly string[]): boolean {
  return listProcesses().some(({ environment }) =>
    runIds.some((id) => environment.includes(`${GIT_OF_RUN}=${id}`)),
  );
}
