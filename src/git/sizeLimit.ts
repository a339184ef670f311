import { HarnessError } from '../events/HarnessError';
import { readable } from './gitPaths';

const MB = 2 ** 20;

/** How large the files that one task adds or changes may be, together. A patch of them is held in memory. */
export const MAX_CHANGES = 100 * MB;

/** Fails with `CHANGES_TOO_LARGE` if these changed files, by their latin1 paths, are past the limit. */
export function refuseTooLarge(paths: readonly string[], sizeOf: (path: string) => number): void {
  const files = paths.map((path) => ({ path, size: sizeOf(path) }));
  const total = files.reduce((sum, { size }) => sum + size, 0);
  if (total <= MAX_CHANGES) return;
  const largest = files.reduce((one, other) => (other.size > one.size ? other : one));
  const shown = (bytes: number): string => `${Math.ceil(bytes / MB)} MB`;
  throw new HarnessError(
    'CHANGES_TOO_LARGE',
    `The changed files hold ${shown(total)}, and the limit for one task is ${shown(MAX_CHANGES)}. The largest is ${readable(largest.path)} (${shown(largest.size)}). Delete what is generated, or have git ignore it in .git/info/exclude, then resume. If it belongs in the project, do this task yourself, tick it, and start a new run.`,
  );
}
