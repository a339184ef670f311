import { lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { isAlive, listPids } from './listProcesses';
import { findLiveRun } from './liveness';
import { tryRead } from './tryRead';

/** Whether a recorded run's process is alive. No single test covers every kind of run. */
export function isRunAlive(path: string, runId: string): boolean {
  return isMarkedAlive(path, runId) || isOpenForWriting(path);
}

/** The part of `isRunAlive` that is cheap enough to ask of every journal. */
export function isMarkedAlive(path: string, runId: string): boolean {
  return findLiveRun(runId) !== undefined || holdsLock(path, runId);
}

/** A run with a journal holds a lock, which is visible even if the run has another temporary folder. */
function holdsLock(path: string, runId: string): boolean {
  const locks = join(path, '..', '..', 'locks');
  return someEntry(locks, (name) => readFileSync(join(locks, name), 'utf8') === runId && isAlive(name));
}

/** `jsonlSink` writes no liveness marker, but keeps its file open. Only Linux lists open files. */
function isOpenForWriting(path: string): boolean {
  const real = tryRead(() => realpathSync(path));
  return listPids().some((pid) =>
    someEntry(`/proc/${pid}/fd`, (fd) => {
      const link = `/proc/${pid}/fd/${fd}`;
      return readlinkSync(link) === real && (lstatSync(link).mode & 0o200) !== 0;
    }),
  );
}

function someEntry(folder: string, test: (name: string) => boolean): boolean {
  return tryRead(() => readdirSync(folder))?.some((name) => tryRead(() => test(name))) ?? false;
}
