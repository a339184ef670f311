import { HarnessError } from '../events/HarnessError';
import { nameSome } from './gitPaths';

/** The error for something that git made through an index, and that is wrong about these latin1 paths. */
export function mismatchError(what: string, paths: readonly string[]): HarnessError {
  return new HarnessError(
    'SNAPSHOT_MISMATCH',
    `${what} is wrong about ${nameSome([...paths].sort())}, so it was not used. Git lost track of those files, or something changed its temporary index. Resume to try again. If it happens again, check that \`git add\` accepts those names, and that your git settings do not have both core.splitIndex and index.skipHash.`,
  );
}
