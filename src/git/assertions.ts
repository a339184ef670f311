import { HarnessError } from '../events/HarnessError';
import { formatPaths, fromLatin1 } from './gitPaths';

const MB = 2 ** 20;

/** The most bytes that the files of one patch may hold together, since a patch is kept in memory. */
export const MAX_PATCH_BYTES = 100 * MB;

/** Fails with `CHANGES_TOO_LARGE` if these changed files, by their latin1 paths, are past the limit. */
export function assertWithinSizeLimit(paths: readonly string[], sizeOf: (path: string) => number): void {
  const files = paths.map((path) => ({ path, size: sizeOf(path) }));
  const total = files.reduce((sum, { size }) => sum + size, 0);
  if (total <= MAX_PATCH_BYTES) return;
  const largest = files.reduce((one, other) => (other.size > one.size ? other : one));
  const formatSize = (bytes: number): string => `${Math.ceil(bytes / MB)} MB`;
  throw new HarnessError(
    'CHANGES_TOO_LARGE',
    `The changed files hold ${formatSize(total)}, and the limit for one task is ${formatSize(MAX_PATCH_BYTES)}. The largest is ${fromLatin1(largest.path)} (${formatSize(largest.size)}). Delete what is generated, or have git ignore it in .git/info/exclude, then resume. If it belongs in the project, do this task yourself, tick it, and start a new run.`,
  );
}

/** Fails with `SNAPSHOT_MISMATCH` if `what`, which git made through an index, is wrong about any latin1 paths. */
export function assertNoMismatch(what: string, paths: readonly string[]): void {
  if (paths.length === 0) return;
  throw new HarnessError(
    'SNAPSHOT_MISMATCH',
    `${what} is wrong about ${formatPaths([...paths].sort())}, so it was not used. Git lost track of those files, or something changed its temporary index. Resume to try again. If it happens again, check that \`git add\` accepts those names, and that your git settings do not have both core.splitIndex and index.skipHash.`,
  );
}
