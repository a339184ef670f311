import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { defer, lastValueFrom, type Observable, retry, timer } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import { tempPrefix } from '../events/tempPrefix';
import { confirmStaging } from './confirmStaging';
import type { Repository } from './findRepository';
import { git, type Git, gitEnv } from './git';
import { joinRecords, readable, splitRecords } from './gitPaths';
import type { Change } from './mergeBack';
import type { OpenFolder } from './openSnapshots';
import { runStep } from './runShell';
import { type FilePatch, splitPatch } from './splitPatch';
import { readTree, writeTree } from './trees';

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
  project: OpenFolder,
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
  const paths = splitPatch(await snapshots.diff(first.from, last.to)).flatMap(({ path }) =>
    touched.has(path) ? path : [],
  );

  const folder = await mkdtemp(`${tempPrefix()}index-`);
  const real: Git = (args, options) => git(repository.top, args, options);
  const own: Git = (args, options) =>
    real(args, { ...options, env: { GIT_INDEX_FILE: join(folder, 'index') } });
  try {
    const head = await headOf(repository);
    const uncommitted = async (tree: string, paths: string[]): Promise<string[]> => {
      const differing = await namesOf(real, ['diff-tree', '-r', head, tree]);
      return paths.filter((path) => differing.has(path));
    };
    // A file that differs from HEAD may do so only by its line ends, by a filter, or by an agent's own commit.
    let shared = await uncommitted(first.from, paths);
    let parts: FilePatch[] = [];
    if (shared.length > 0) {
      const from = await asCommitted(real, first.from, shared);
      const to = await asCommitted(real, last.to, shared);
      shared = await uncommitted(to, await uncommitted(from, shared));
      parts = splitPatch(await snapshots.diff(from, to)).filter(({ path }) => shared.includes(path));
    }
    await own(['read-tree', head]);
    const whole = paths.filter((path) => !shared.includes(path));
    const { result: mixed, changed } = await confirmStaging(
      { top: repository.top, own, head, paths, whole },
      () => stage(own, whole, parts),
    );
    if (changed.length > 0) await commit(repository.top, folder, message);
    await catchUp(patient(real), parent, await headOf(repository));
    return mixed.map(readable);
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

/** A tree of some files of a snapshot, converted as `git add` would convert them. */
async function asCommitted(run: Git, tree: string, paths: string[]): Promise<string> {
  const wanted = new Set(paths);
  const entries = new Map<string, string>();
  for (const [path, entry] of await readTree(run, tree)) {
    if (!wanted.has(path)) continue;
    const [mode = '', id = ''] = entry.split(' ');
    const convert = ['hash-object', '-w', '--stdin', `--path=${readable(path)}`];
    const stored = mode.startsWith('100')
      ? await run(convert, { input: await run(['cat-file', 'blob', id]) })
      : id;
    entries.set(path, `${mode} ${String(stored).trim()}`);
  }
  return writeTree(run, entries);
}

// A file that was as committed is staged whole. Of any other, only the change is, where it can be.
async function stage(own: Git, paths: string[], parts: FilePatch[]): Promise<string[]> {
  const mixed: string[] = [];
  for (const { path, text } of parts) {
    await own(['apply', '--cached', '--3way', '--whitespace=nowarn'], { input: text }).catch(() =>
      mixed.push(path),
    );
  }
  await own(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], {
    input: joinRecords([...paths, ...mixed]),
  });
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
    await real(reset, { input: joinRecords(plain) });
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

/** Waits up to ten seconds for the index, which editors lock for a moment whenever files change. */
function patient(run: Git): Git {
  const delay = (error: Error): Observable<0> => {
    if (!error.message.includes('index.lock')) throw error;
    return timer(200);
  };
  return (args, options) => lastValueFrom(defer(() => run(args, options)).pipe(retry({ count: 50, delay })));
}

async function namesOf(run: Git, [command = '', ...args]: string[]): Promise<Set<string>> {
  const names = await run([command, '--name-only', '-z', '--no-renames', ...args, '--']);
  return new Set(splitRecords(names));
}
