// Snapshots hold bytes as they are on disk. Commits hold them as line-end rules and filters have converted them.
import type { Git } from './git';
import { fromLatin1, joinRecords, splitRecords } from './gitPaths';
import { type FileChange, isRegularFile, objectId, readSizes, withId } from './trees';

/** The attributes that change more of a file than its line ends. */
export const RECODING = ['filter', 'ident', 'working-tree-encoding'];

/**
 * Of the changes from a commit to a snapshot, returns those that git would show, with `after` as it would be staged. A
 * large file that the commit has too counts as unchanged.
 */
export async function filterUncommitted(userGit: Git, changes: readonly FileChange[]): Promise<FileChange[]> {
  const differing = changes.filter(({ before, after }) => before !== after);
  const entries = differing.map(({ after }) => after);
  const stored = await readSizes(userGit, entries);
  const uncommitted: FileChange[] = [];
  for (const { path, before, after } of differing) {
    const isConverted = before !== undefined && isRegularFile(after);
    if (isConverted && !stored.has(after)) continue;
    const converted = isConverted ? await asStaged(userGit, path, after, before) : after;
    if (converted !== before) uncommitted.push({ path, before, after: converted });
  }
  return uncommitted;
}

/** The entry of a commit's file as a checkout would write it. If that fails, the entry as it is. */
export async function asCheckedOut(userGit: Git, path: string, entry?: string): Promise<string | undefined> {
  if (!isRegularFile(entry)) return entry;
  const args = ['cat-file', '--filters', `--path=${fromLatin1(path)}`, objectId(entry)];
  const input = await userGit(args).catch(() => undefined);
  return input ? withId(entry, await userGit(['hash-object', '-w', '--stdin'], { input })) : entry;
}

/** The paths that have any of these attributes, set or with a value. With `wanted`, only that value counts. */
export async function filterByAttributes(
  userGit: Git,
  names: string[],
  paths: readonly string[],
  wanted?: string,
): Promise<Set<string>> {
  if (paths.length === 0) return new Set();
  const input = joinRecords(paths);
  const fields = splitRecords(await userGit(['check-attr', '-z', '--stdin', ...names], { input }));
  const isSet = (value = ''): boolean =>
    wanted ? value === wanted : value !== 'unspecified' && value !== 'unset';
  return new Set(fields.filter((_, at) => at % 3 === 0 && isSet(fields[at + 2])));
}

async function asStaged(userGit: Git, path: string, entry: string, committed: string): Promise<string> {
  const input = await userGit(['cat-file', 'blob', objectId(entry)]);
  const id = await userGit(['hash-object', '-w', '--stdin', `--path=${fromLatin1(path)}`], { input });
  const staged = withId(entry, id);
  if (staged === entry || staged === committed || !isRegularFile(committed)) return staged;
  // Unlike `hash-object`, `git add` leaves the line ends alone in a file that was committed with CRLF.
  if ((await filterByAttributes(userGit, RECODING, [path])).size > 0) return staged;
  return (await userGit(['cat-file', 'blob', objectId(committed)])).includes('\r\n') ? entry : staged;
}
