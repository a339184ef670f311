import { isReplay } from '../runners/remember';
import { PendingCommit } from './PendingCommit';

/**
 * Commits what `work` changes, on the present branch, once it has succeeded. What was uncommitted or
 * staged stays so. A resumed run commits once, and a replay not at all.
 *
 * @example
 * await withCommit(ticket.title, () => agents.coder.execute(ticket));
 */
export async function withCommit<T>(message: string, work: () => T | Promise<T>): Promise<T> {
  if (!isReplay()) await PendingCommit.checkRepository();
  const commit = new PendingCommit();
  const result = await commit.during(work);
  await commit.make(message);
  return result;
}
