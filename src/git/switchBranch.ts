import { HarnessError, toError } from '../events/HarnessError';
import { type Git, outputOrEmpty, succeeds, withLockRetry } from './git';
import { findHead, findRepository, findUnfinishedOperation, readBranch } from './repository';

export interface BranchSwitch {
  /** What happened, for the user. */
  message: string;
  /** Goes back, and removes the branch if it was new and has no commit of its own. */
  undo(): Promise<void>;
}

/**
 * Puts a repository on a branch: the one of that name, here or on a remote, or else a new one at HEAD. It moves no
 * branch, and uncommitted changes come along. Where that would lose anything, it refuses.
 */
export async function switchBranch(cwd: string, name: string): Promise<BranchSwitch | undefined> {
  const refuse = (problem: string): never => {
    throw new HarnessError('INVALID_USAGE', `Cannot work on the branch ${name}: ${problem}`);
  };
  const repository = await findRepository(cwd).catch((error: unknown) => refuse(toError(error).message));
  const git = withLockRetry(repository.git);
  // Git would expand a name such as @{-1}.
  if (name === '@' || (await outputOrEmpty(git(['check-ref-format', '--branch', name]))) !== name)
    refuse('git does not allow that name. Give another.');
  const [from, head] = [await readBranch(git), await findHead(git)];
  if (from === name) return undefined;

  const operation = await findUnfinishedOperation(repository);
  if (operation) refuse(`${operation} is in progress. Finish or abort it first.`);
  const refs = await listRefs(git, `refs/heads/${name}`, `refs/remotes/*/${name}`);
  const exists = refs.some((ref) => ref.endsWith(`/${name}`));
  if (
    exists &&
    !from &&
    (await listRefs(git, '--contains=HEAD', 'refs/heads', 'refs/tags', 'refs/remotes')).length === 0
  )
    refuse('HEAD has commits that are on no branch. Give them one first, with `git branch NAME`.');

  const switchTo = (...args: string[]): Promise<Buffer> => git(['switch', '--no-overwrite-ignore', ...args]);
  await switchTo(...(exists ? ['--guess', name] : ['--no-track', '--create', name])).catch(
    async (error: unknown) => {
      // A post-checkout hook can fail after the switch.
      if ((await readBranch(git)) !== name) refuse(`${toError(error).message}\nNothing has changed.`);
    },
  );

  const lacking = Number(
    exists && head && (await outputOrEmpty(git(['rev-list', '--count', `HEAD..${head}`]))),
  );
  const behind = ` It lacks ${lacking} ${lacking === 1 ? 'commit' : 'commits'} of ${from ?? head.slice(0, 7)}.`;
  return {
    message: `${exists ? 'Continuing the' : 'Working on a new'} branch ${name}.${lacking > 0 ? behind : ''}`,
    async undo() {
      const isBack = await succeeds(switchTo(...(from ? [from] : ['--detach', head])));
      if (isBack && !exists) await succeeds(git(['update-ref', '-d', `refs/heads/${name}`, head]));
    },
  };
}

async function listRefs(git: Git, ...args: string[]): Promise<string[]> {
  return String(await git(['for-each-ref', '--format=%(refname)', ...args]))
    .split('\n')
    .filter(Boolean);
}
