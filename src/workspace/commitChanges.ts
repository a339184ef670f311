import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { HarnessError } from '../events/HarnessError';
import { confirmStaging } from '../git/confirmStaging';
import { uncommittedOf } from '../git/conversions';
import { Disk } from '../git/Disk';
import { filesToCommit } from '../git/filesToCommit';
import { headOf } from '../git/findRepository';
import { type Git, gitEnv, patient } from '../git/git';
import { joinRecords, readable, splitRecords } from '../git/gitPaths';
import { mergeChanges } from '../git/mergeChanges';
import type { OpenFolder } from '../git/openSnapshots';
import { splitPatch } from '../git/splitPatch';
import { type Change, type Entries, type FileChange, indexInfo, readIndex, readTree } from '../git/trees';
import { tempPrefix } from '../process/paths';
import { runUnrecorded } from './runShell';

/**
 * Commits the files that `changes` touched, as they are on disk now, through an index of its own. Done again after
 * a crash, it finds nothing left to commit. Gives the files whose changes could not be parted from uncommitted ones.
 */
export async function commitChanges(
  project: OpenFolder,
  changes: Change[],
  parent: string,
  message: string,
): Promise<string[]> {
  const { repository } = project;
  const { top, git: user } = repository;
  const folder = await mkdtemp(`${tempPrefix()}index-`);
  const own: Git = (args, options) =>
    user(args, { ...options, env: { GIT_INDEX_FILE: join(folder, 'index') } });
  try {
    const head = await headOf(repository);
    const committed = await readTree(user, head);
    // The commit was made just before a crash. What has changed in its files since then is the user's.
    const isMade =
      head !== parent &&
      String(await user(['log', '-1', '--no-show-signature', '--format=%B'])).trim() === message.trim();
    const { files, submodules } = await filesToCommit(project, isMade ? [] : changes, committed);
    const shared = await uncommittedOf(
      user,
      files.map(({ path, before }) => ({ path, before: committed.get(path), after: before })),
    );
    const paths = [...files.map(({ path }) => path), ...submodules];
    const sharedPaths = new Set(shared.map(({ path }) => path));
    const whole = paths.filter((path) => !sharedPaths.has(path));

    await own(['read-tree', head]);
    const { result: mixed, changed } = await confirmStaging({ top, own, head, paths, whole }, async () => {
      await stageWhole(own, top, paths, submodules);
      return leaveOut(project, own, committed, shared);
    });
    if (changed.length > 0) await commit(top, folder, message);
    await catchUp(patient(user), changed.length > 0 ? head : parent, await headOf(repository));
    return mixed.map(readable);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

// Run this way, a hook that hangs is timed out, and one that outlives a killed run is stopped before it commits.
async function commit(top: string, folder: string, message: string): Promise<void> {
  const env = gitEnv({ GIT_INDEX_FILE: join(folder, 'index'), HARNESS_MESSAGE: join(folder, 'message') });
  await writeFile(join(folder, 'message'), message);
  const command =
    'git -c maintenance.auto=false commit --quiet --cleanup=whitespace --file="$HARNESS_MESSAGE"';
  const { passed, output } = await runUnrecorded(command, top, { env });
  if (!passed) throw new HarnessError('GIT_FAILED', output.replace(/\.$/, ''));
}

async function stageWhole(own: Git, top: string, paths: string[], submodules: string[]): Promise<void> {
  const disk = new Disk(top);
  const isThere = (path: string): boolean =>
    disk.file(path) !== undefined || (submodules.includes(path) && disk.isRepository(path));
  const update = async (flags: string[], some: string[]): Promise<unknown> =>
    some.length > 0 && own(['update-index', ...flags, '-z', '--stdin'], { input: joinRecords(some) });
  await update(
    ['--force-remove'],
    paths.filter((path) => !isThere(path)),
  );
  await update(['--add', '--remove', '--replace'], paths.filter(isThere));
}

/** Takes the user's uncommitted changes back out of the staged files, where it can. Gives the other files. */
async function leaveOut(
  { snapshots }: OpenFolder,
  own: Git,
  committed: Entries,
  uncommitted: FileChange[],
): Promise<string[]> {
  if (uncommitted.length === 0) return [];
  const staged = await readIndex(own);
  const work = uncommitted.map(({ path, after }) => ({ path, before: after, after: staged.get(path) }));
  const { changes, conflicts } = await mergeChanges(snapshots.git, committed, work);
  await own(['update-index', '-z', '--index-info'], { input: indexInfo(changes, snapshots.git.idLength) });
  return conflicts;
}

// Left as it was, the user's index would hold the undoing of the commit.
async function catchUp(user: Git, parent: string, head: string): Promise<void> {
  const staged = await namesOf(user, ['diff-index', '--cached', parent]);
  const committed = await namesOf(user, ['diff-tree', '-r', parent, head]);
  const plain = [...committed].filter((path) => !staged.has(path));
  if (plain.length > 0) {
    const reset = [
      '--literal-pathspecs',
      'reset',
      '--quiet',
      head,
      '--pathspec-from-file=-',
      '--pathspec-file-nul',
    ];
    await user(reset, { input: joinRecords(plain) });
  }
  if (plain.length === committed.size) return;
  for (const { path, text } of splitPatch(
    String(await user(['diff-tree', '-r', '--patch', '--binary', '--no-renames', parent, head])),
  )) {
    // Where the commit does not fit what the user staged, that stays as they staged it.
    if (staged.has(path))
      await user(['apply', '--cached', '--whitespace=nowarn'], { input: text }).catch(() => undefined);
  }
}

async function namesOf(run: Git, [command = '', ...args]: string[]): Promise<Set<string>> {
  const names = await run([command, '--name-only', '-z', '--no-renames', ...args, '--']);
  return new Set(splitRecords(names));
}
