// Snapshots hold bytes as they are on disk. Commits hold them as line-end rules and filters have converted them.
import type { Git } from './git';
import { joinRecords, readable, splitRecords } from './gitPaths';
import { type FileChange, idOf, isRegularFile, sizesOf, withId } from './trees';

/** The attributes that change more of a file than its line ends. */
export const RECODING = ['filter', 'ident', 'working-tree-encoding'];

/**
 * Those of the changes from a commit to a snapshot that git would show, with the snapshot's side as `git add`
 * would store it. A large file that the commit has too is taken to be as committed.
 */
export async function uncommittedOf(user: Git, changes: readonly FileChange[]): Promise<FileChange[]> {
  const differing = changes.filter(({ before, after }) => before !== after);
  const stored = await sizesOf(
    user,
    differing.flatMap(({ after }) => after ?? []),
  );
  const uncommitted: FileChange[] = [];
  for (const { path, before, after } of differing) {
    const isConverted = before !== undefined && isRegularFile(after);
    if (isConverted && !stored.has(after)) continue;
    const converted = isConverted ? await asStaged(user, path, after, before) : after;
    if (converted !== before) uncommitted.push({ path, before, after: converted });
  }
  return uncommitted;
}

/** The entry of a commit's file as a checkout would write it. If that fails, the entry as it is. */
export async function asCheckedOut(user: Git, path: string, entry?: string): Promise<string | undefined> {
  if (!isRegularFile(entry)) return entry;
  const input = await user(['cat-file', '--filters', `--path=${readable(path)}`, idOf(entry)]).catch(
    () => undefined,
  );
  return input ? withId(entry, await user(['hash-object', '-w', '--stdin'], { input })) : entry;
}

/** Those of the paths that have any of these attributes, set or with a value. */
export async function withAttributes(
  user: Git,
  names: string[],
  paths: readonly string[],
): Promise<Set<string>> {
  if (paths.length === 0) return new Set();
  const fields = splitRecords(
    await user(['check-attr', '-z', '--stdin', ...names], { input: joinRecords(paths) }),
  );
  const isSet = (value = ''): boolean => value !== 'unspecified' && value !== 'unset';
  return new Set(fields.filter((_, at) => at % 3 === 0 && isSet(fields[at + 2])));
}

async function asStaged(user: Git, path: string, entry: string, committed: string): Promise<string> {
  const input = await user(['cat-file', 'blob', idOf(entry)]);
  const staged = withId(
    entry,
    await user(['hash-object', '-w', '--stdin', `--path=${readable(path)}`], { input }),
  );
  if (staged === entry || staged === committed || !isRegularFile(committed)) return staged;
  // Unlike `hash-object`, `git add` leaves the line ends alone in a file that was committed with CRLF.
  const isRecoded = (await withAttributes(user, RECODING, [path])).size > 0;
  return !isRecoded && (await user(['cat-file', 'blob', idOf(committed)])).includes('\r\n') ? entry : staged;
}
