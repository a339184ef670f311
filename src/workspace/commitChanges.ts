import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { HarnessError } from '../events/HarnessError';
import { tempPrefix } from '../events/tempPrefix';
import type { Repository } from './findRepository';
import { git, gitEnv, type GitOptions } from './git';
import type { Change } from './mergeBack';
import type { OpenProject } from './Project';
import { runStep } from './runShell';
import { type FilePatch, splitPatch } from './splitPatch';

type Git = (args: string[], options?: GitOptions) => Promise<Buffer>;

/** The commit at HEAD, or the empty tree where there is none yet. */
export async function headOf({ top }: Repository): Promise<string> {
  const head = String(await git(top, ['rev-parse', '--quiet', '--verify', 'HEAD'], { tolerate: 1 })).trim();
  return head || String(await git(top, ['mktree'])).trim();
}

/**
 * Commits the files that `changes` touched, through an index of its own. Done again after a crash, it
 * finds nothing left to commit. Gives the files whose changes could not be parted from uncommitted ones.
 */
export async function commitChanges(
  project: OpenProject,
  changes: Change[],
  parent: string,
  message: string,
): Promise<string[]> {
  const { repository, snapshots } = project;
  const [first, last] = [changes[0], changes.at(-1)];
  if (!first || !last) return [];
  const touched = new Set<string>();
  for (const { from, to } of changes)
    for (const { path } of splitPatch(await snapshots.diff(from, to))) touched.add(path);
  const files = splitPatch(await snapshots.diff(first.from, last.to)).filter(({ path }) => touched.has(path));

  const folder = await mkdtemp(`${tempPrefix()}index-`);
  const real: Git = (args, options) => git(repository.top, args, options);
  const own: Git = (args, options) =>
    real(args, { ...options, env: { GIT_INDEX_FILE: join(folder, 'index') } });
  try {
    const head = await headOf(repository);
    await own(['read-tree', head]);
    const mixed = await stage(own, files, await namesOf(real, ['diff-tree', '-r', head, first.from]));
    if ((await namesOf(own, ['diff-index', '--cached', head])).size > 0) {
      await commit(repository.top, folder, message);
    }
    await catchUp(real, parent, await headOf(repository));
    return mixed.map((path) => Buffer.from(path, 'latin1').toString());
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

// As a step, a hook that hangs is timed out, and one that outlives a killed run is stopped before it commits.
async function commit(top: string, folder: string, message: string): Promise<void> {
  const env = gitEnv({ GIT_INDEX_FILE: join(folder, 'index'), HARNESS_MESSAGE: join(folder, 'message') });
  await writeFile(join(folder, 'message'), message);
  const command =
    'git -c maintenance.auto=false commit --quiet --cleanup=whitespace --file="$HARNESS_MESSAGE"';
  const { passed, output } = await runStep(command, top, { env });
  if (!passed) throw new HarnessError('GIT_FAILED', output.replace(/\.$/, ''));
}

// A file that was as committed is staged whole, and so through the user's filters. Of any other, only the change is.
async function stage(own: Git, files: FilePatch[], uncommitted: Set<string>): Promise<string[]> {
  const mixed: string[] = [];
  const whole = new Set(files.map(({ path }) => path));
  for (const { path, text } of files.filter((file) => uncommitted.has(file.path))) {
    await own(['apply', '--cached', '--3way', '--whitespace=nowarn'], { input: text }).then(
      () => whole.delete(path),
      () => mixed.push(path),
    );
  }
  await own(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], { input: listOf(whole) });
  return mixed;
}

// Left as it was, the user's index would hold the undoing of the commit.
async function catchUp(real: Git, parent: string, head: string): Promise<void> {
  const staged = await namesOf(real, ['diff-index', '--cached', parent]);
  const committed = await namesOf(real, ['diff-tree', '-r', parent, head]);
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
    await real(reset, { input: listOf(plain) });
  }
  if (plain.length === committed.size) return;
  for (const { path, text } of splitPatch(
    String(await real(['diff-tree', '-r', '--patch', '--binary', '--no-renames', parent, head])),
  )) {
    // Where the commit does not fit what the user staged, that stays as they staged it.
    if (staged.has(path))
      await real(['apply', '--cached', '--whitespace=nowarn'], { input: text }).catch(() => undefined);
  }
}

async function namesOf(run: Git, [command = '', ...args]: string[]): Promise<Set<string>> {
  const names = await run([command, '--name-only', '-z', '--no-renames', ...args, '--']);
  return new Set(names.toString('latin1').split('\0').slice(0, -1));
}

function listOf(paths: Iterable<string>): Buffer {
  return Buffer.from([...paths].map((path) => `${path}\0`).join(''), 'latin1');
}
