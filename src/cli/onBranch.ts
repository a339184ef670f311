import { switchBranch } from '../git/switchBranch';
import { FolderLock } from '../process/FolderLock';
import { readOrEmpty } from '../process/paths';
import { CONFIG_FILE } from './config/settings';
import type { RunFlags } from './runFlags';
import { say } from './say';

/**
 * Carries out `--branch`, and then `start`, which so reads the branch's own list. If `start` refuses its input, the
 * folder goes back to the branch that it was on. A replay and a question make no commit, and so need no branch.
 */
export async function onBranch(
  { branch, replay, intent }: RunFlags,
  start: () => Promise<void>,
): Promise<void> {
  if (branch === undefined || replay !== undefined || intent === 'read') return start();
  const cwd = process.cwd();
  let lock = await FolderLock.take(cwd);
  try {
    const settings = readOrEmpty(CONFIG_FILE);
    const switched = await switchBranch(cwd, branch);
    if (switched) say(switched.message);
    if (readOrEmpty(CONFIG_FILE) !== settings)
      say(
        `${branch} has another ${CONFIG_FILE}, or none. This run keeps its settings, but one that you start on ${branch} will not have them.`,
      );
    await start().catch(async (refusal: unknown) => {
      // The run has taken the lock over, and released it.
      lock = await FolderLock.take(cwd).catch(() => Promise.reject(refusal as Error));
      await switched?.undo();
      throw refusal;
    });
  } finally {
    lock.release();
  }
}
