import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { HarnessError } from '../events/HarnessError';
import { type Git, gitEnv, succeeds, withLockRetry } from '../git/git';
import { fromLatin1, joinRecords, splitRecords } from '../git/gitPaths';
import type { OpenFolder } from '../git/openSnapshots';
import { readHead, type Repository } from '../git/repository';
import { signCommit } from '../git/signCommit';
import { splitPatch } from '../git/splitPatch';
import { stageChanges } from '../git/stageChanges';
import { allChangesBetween, type Change } from '../git/trees';
import { currentConfinement } from '../process/confinement';
import type { CommitIndex } from './CommitIndex';
import { HookRefusal, wasRefusedByPreCommit } from './HookRefusal';
import { runUnrecorded } from './runShell';

/**
 * Commits the files that `changes` touched, through a temporary index. Repeated after a crash, it finds nothing left to
 * commit. Returns the files in which the commit also holds the user's uncommitted edits. Throws a
 * `HookRefusal` if the pre-commit hook refuses.
 */
export async function commitChanges(
  project: OpenFolder,
  index: CommitIndex,
  changes: Change[],
  parent: string,
  message: string,
): Promise<string[]> {
  const { repository } = project;
  const userGit = repository.git;
  const head = await readHead(repository);
  // If the commit was made just before a crash, later changes to its files are the user's.
  const isMade =
    head !== parent &&
    String(await userGit(['log', '-1', '--no-show-signature', '--format=%B'])).trim() === message.trim();
  const { isEmpty, mixed } = await index.stageOn(head, (git) =>
    stageChanges(project, git, head, isMade ? [] : changes),
  );
  if (!isEmpty) await commit(repository, index, message);
  if (!isEmpty && currentConfinement()) await signCommit(repository, head);
  const newHead = await readHead(repository);
  index.holds = newHead;
  await updateUserIndex(withLockRetry(userGit), isEmpty ? parent : head, newHead);
  return mixed.map(fromLatin1);
}

// `runUnrecorded` times out a hook that hangs, and stops one that outlives a killed run before it commits.
async function commit(repository: Repository, { folder, path }: CommitIndex, message: string): Promise<void> {
  const { top, gitDir, commonDir } = repository;
  const trace = join(folder, 'trace');
  const env = gitEnv({
    GIT_INDEX_FILE: path,
    GIT_TRACE2_EVENT: trace,
    HARNESS_MESSAGE: join(folder, 'message'),
  });
  await Promise.all([writeFile(join(folder, 'message'), message), writeFile(trace, '')]);
  // In a sandbox no signing key can be reached, so the commit is signed afterwards.
  const signsLater = currentConfinement() !== undefined;
  const flags = `--quiet --cleanup=whitespace --file="$HARNESS_MESSAGE"${signsLater ? ' --no-gpg-sign' : ''}`;
  const needs = { gitDirs: [gitDir, commonDir], temps: [folder] };
  const command = `git -c maintenance.auto=false commit ${flags}`;
  const { passed, output } = await runUnrecorded(command, top, { env, needs });
  if (passed) return;
  // A hook that is stopped for taking too long fails too, but has refused nothing.
  const hasEndedByItself = /exit code \d+\.$/.test(output);
  if (hasEndedByItself && (await wasRefusedByPreCommit(trace))) throw new HookRefusal(output);
  throw new HarnessError('GIT_FAILED', output.replace(/\.$/, ''));
}

// Otherwise the user's index would show the reverse of the commit as staged.
async function updateUserIndex(userGit: Git, parent: string, head: string): Promise<void> {
  const listing = await userGit([
    'diff-index',
    '--name-only',
    '-z',
    '--no-renames',
    '--cached',
    parent,
    '--',
  ]);
  const staged = new Set(splitRecords(listing));
  const committed = (await allChangesBetween(userGit, parent, head)).map(({ path }) => path);
  const unstaged = committed.filter((path) => !staged.has(path));
  if (unstaged.length > 0) {
    const fromStdin = ['--pathspec-from-file=-', '--pathspec-file-nul'];
    const input = joinRecords(unstaged);
    await userGit(['--literal-pathspecs', 'reset', '--quiet', head, ...fromStdin], { input });
  }
  if (unstaged.length === committed.length) return;
  const patch = await userGit(['diff-tree', '-r', '--patch', '--binary', '--no-renames', parent, head]);
  for (const { path, text } of splitPatch(String(patch))) {
    // A file stays as the user staged it if the commit's change does not apply on top.
    if (staged.has(path))
      await succeeds(userGit(['apply', '--cached', '--whitespace=nowarn'], { input: text }));
  }
}
