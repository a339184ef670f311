import { isReplay } from '../runners/remember';
import { PendingCommit } from './PendingCommit';

/** Commits what `work` changes, once it has succeeded. */
export async function withCommit<T>(message: string, work: () => T | Promise<T>): Promise<T> {
  if (!isReplay()) await PendingCommit.checkRepository();
  const commit = new PendingCommit();
  const result = await commit.during(work);
  await commit.make(message);
  return result;
}
