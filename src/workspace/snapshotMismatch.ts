import { HarnessError } from '../events/HarnessError';
import { nameSome } from './gitPaths';

/** The error for something that git made through an index, and that is wrong about these latin1 paths. */
export function snapshotMismatch(what: string, paths: readonly string[]): HarnessError {
  return new HarnessError(
    'SNAPSHOT_MISMATCH',
    `${what} is wrong about ${nameSome([...paths].sort())}, so it was not used. Git lost track of the files, or something changed its temporary index. Resume to try again. If this comes back, have git ignore any of them that \`git add\` refuses, or use another version of git.`,
  );
}
