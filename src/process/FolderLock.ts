import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { HarnessError, toError } from '../events/HarnessError';
import { clearLeftovers } from './clearLeftovers';
import { isAlive, processIdentity } from './listProcesses';
import { runsFolder } from './paths';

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

  /** Also stops whatever a dead run in this folder has left at work. */
  static async take(cwd: string): Promise<FolderLock> {
    const own = processIdentity() ?? String(process.pid);
    const folder = writing(cwd, () => runsFolder(cwd, 'locks'));
    const lock = new FolderLock(cwd, join(folder, own));

    for (let tries = 1; ; tries++) {
      writing(cwd, () => writeFileSync(lock.path, ''));
      const others = readdirSync(folder).filter((name) => name !== own);
      const rival = others.find(isAlive);
      if (!rival) {
        for (const dead of others) await clear(join(folder, dead));
        return lock;
      }
      lock.release();
      if (tries === TRIES) {
        throw new HarnessError(
          'RUN_IN_PROGRESS',
          `Another run is at work in ${cwd} (process ${parseInt(rival, 10)}). Wait for it, or stop it first.`,
        );
      }
      // Two that start together both give way, so each looks again after a pause of its own.
      await sleep(Math.random() * 100);
    }
  }

  /** Names the run that holds the lock, so that the next one can clear up if it dies. A deleted lock is made again. */
  heldBy(runId: string): void {
    runsFolder(this.cwd, 'locks');
    writeFileSync(this.path, runId);
  }

  release(): void {
    rmSync(this.path, { force: true });
  }
}

async function clear(path: string): Promise<void> {
  let runId = '';
  try {
    runId = readFileSync(path, 'utf8');
  } catch {
    // Its owner took it away, just before ending.
  }
  await clearLeftovers([runId]);
  rmSync(path, { force: true, recursive: true });
}

/** Gives a failure to write under `.harness/runs` its cause and remedy. */
export function writing<T>(cwd: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    const message = `Cannot keep a journal in ${join(cwd, '.harness', 'runs')}: ${toError(cause).message}. Check the disk and the folder's permissions.`;
    throw new HarnessError('RECORDING_WRITE_FAILED', message, { cause });
  }
}
