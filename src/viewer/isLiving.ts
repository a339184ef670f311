import { lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { isAlive, listPids } from '../process/listProcesses';
import { livingRun } from '../process/liveness';

/** Whether the run in a recording still has a process. No one sign of that covers every run. */
export function isLiving(path: string, runId: string): boolean {
  return livingRun(runId) !== undefined || holdsLock(path, runId) || isOpenForWriting(path);
}

/** A journal's run holds its folder's lock, whichever temporary folder it has. */
function holdsLock(path: string, runId: string): boolean {
  const locks = join(path, '..', '..', 'locks');
  return someIn(locks, (name) => readFileSync(join(locks, name), 'utf8') === runId && isAlive(name));
}

/** `jsonlSink` leaves no mark, but keeps its file open. Only Linux shows that. */
function isOpenForWriting(path: string): boolean {
  const real = attempt(() => realpathSync(path));
  return listPids().some((pid) =>
    someIn(`/proc/${pid}/fd`, (fd) => {
      const link = `/proc/${pid}/fd/${fd}`;
      return readlinkSync(link) === real && (lstatSync(link).mode & 0o200) !== 0;
    }),
  );
}

function someIn(folder: string, test: (name: string) => boolean): boolean {
  return attempt(() => readdirSync(folder))?.some((name) => attempt(() => test(name))) ?? false;
}

// Locks and processes come and go while we look.
function attempt<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}
