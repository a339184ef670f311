import { HarnessError } from '../events/HarnessError';
import { git } from './git';

/** The first git with `apply --cached --3way`, which merges and commits use. */
const OLDEST = '2.32';

/** Refuses a git that is too old for `what`. `otherwise` names a way to do without it. */
export async function requireSupportedGit(what: string, otherwise: string): Promise<void> {
  const [version] = /\d+(\.\d+)+/.exec(String(await git('/', ['version']))) ?? [];
  if (!version || version.localeCompare(OLDEST, 'en', { numeric: true }) >= 0) return;
  throw new HarnessError(
    'INVALID_USAGE',
    `${what} need git ${OLDEST} or later, and this is git ${version}. Upgrade git, or ${otherwise}.`,
  );
}
