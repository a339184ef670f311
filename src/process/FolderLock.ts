import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { HarnessError, toError } from '../events/HarnessError';
import { clearLeftovers } from './clearLeftovers';
import { isAlive, processIdentity } from './listProcesses';
import { readOrEmpty, runsFolder, runsPath } from './paths';

const TRIES = 4;

/**
 * Keeps a second run out of a folder. Each claimant writes a file named after its process, then looks for
 * the files of others. So no lock ever has to be broken, and two can never both win.
 * `proper-lockfile` goes by a lock's age: it would give away the lock of a suspended run, and keep that of a killed one.
 */
export class FolderLock {
  private constructor(
    private readonly cwd: string,
    private readonly path: string,
  ) {}

  /** Takes the lock, and stops any processes that a dead run left in this folder. */
  static async take(cwd: string): Promise<FolderLock> {
    const ownIdentity = processIdentity() ?? String(process.pid);
    const folder = guardJournalWrite(cwd, () => runsFolder(cwd, 'locks'));
    const lock = new FolderLock(cwd, join(folder, ownIdentity));

    for (let tries = 1; ; tries++) {
      guardJournalWrite(cwd, () => writeFileSync(lock.path, ''));
      const others = readdirSync(folder).filter((name) => name !== ownIdentity);
      const holder = others.find(isAlive);
      if (!holder) {
        for (const dead of others) await clearStaleLock(join(folder, dead));
        return lock;
      }
      lock.release();
      if (tries === TRIES) {
        const message = `Another run is at work in ${cwd} (process ${parseInt(holder, 10)}). Wait for it, or stop it first.`;
        throw new HarnessError('RUN_IN_PROGRESS', message);
      }
      // Two runs that start together both back off, so each retries after a random pause.
      await sleep(Math.random() * 100);
    }
  }

  /** Records the run's id, so that the next run can clean up if this one dies. Recreates a deleted lock. */
  setRunId(runId: string): void {
    runsFolder(this.cwd, 'locks');
    writeFileSync(this.path, runId);
  }

  release(): void {
    rmSync(this.path, { force: true });
  }
}

async function clearStaleLock(path: string): Promise<void> {
  // The owner may have removed the file just before it exited.
  await clearLeftovers([readOrEmpty(path)]);
  rmSync(path, { force: true, recursive: true });
}

/** Runs a write under `.harness/runs`, and rethrows its error with a remedy. */
export function guardJournalWrite<T>(cwd: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    const message = `Cannot keep a journal in ${runsPath(cwd)}: ${toError(cause).message}. Check the disk and the folder's permissions.`;
    throw new HarnessError('RECORDING_WRITE_FAILED', message, { cause });
  }
}
