import { uncommittedOf } from '../git/conversions';
import type { Git } from '../git/git';
import { changesBetween, type Entries, type FileChange } from '../git/trees';
import { forShell } from '../process/shellQuoted';
import type { OpenProject } from './Project';

/** Where HEAD was, and the commit that it is at now. */
interface Move {
  earlier: string;
  /** The branch that it was on. */
  branch?: string;
  now: string;
}

/** How to get commits back. */
export interface Return {
  command: string;
  /** What those commits change. */
  changes: FileChange[];
  /** `false` if the command leaves the files as they are, since some that it would write have been edited. */
  writesFiles: boolean;
}

/**
 * Gives a command that brings back the commits that HEAD has left. There is none if newer commits change the same
 * files. The command reads the run's ref `name`.
 */
export async function returnCommand(
  { repository: { git }, store }: OpenProject,
  name: string,
  { earlier, branch, now }: Move,
  files: Entries,
): Promise<Return | undefined> {
  const ask = async (...args: string[]): Promise<string> => String(await git(args).catch(() => '')).trim();
  const isBranchLeft =
    branch &&
    branch !== (await branchOf(git)) &&
    (await ask('rev-parse', `refs/heads/${branch}`)) === earlier;
  const base = isBranchLeft ? now : await ask('merge-base', now, earlier);
  if (!base) return undefined;
  const changes = await changesBetween(git, base, earlier);
  const edits = await uncommittedOf(
    git,
    changes.map(({ path, before }) => ({ path, before, after: files.get(path) })),
  );
  const writesFiles = edits.length === 0;
  if (isBranchLeft && writesFiles) return { command: `git switch ${forShell(branch)}`, changes, writesFiles };
  if (!writesFiles && !(await isAncestor(git, now, earlier))) return undefined;

  const verb = writesFiles ? `merge ${base === now ? '--ff-only' : '--no-edit'}` : 'reset --quiet';
  return { command: `git ${verb} ${await store.setRef(name, earlier)}`, changes, writesFiles };
}

/** The branch that HEAD is on, if any. */
export async function branchOf(git: Git): Promise<string | undefined> {
  return String(await git(['branch', '--show-current'])).trim() || undefined;
}

/** False also where either is no commit. */
export function isAncestor(git: Git, commit: string, of: string): Promise<boolean> {
  return git(['merge-base', '--is-ancestor', commit, of]).then(
    () => true,
    () => false,
  );
}
