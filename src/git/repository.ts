import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { HarnessError } from '../events/HarnessError';
import { currentConfinement } from '../process/confinement';
import { Disk } from './Disk';
import { git, type Git, succeeds } from './git';
import { joinRecords, splitRecords } from './gitPaths';
import { findObjects } from './objects';

/** The user's repository. All paths are real and absolute. */
export interface Repository {
  /** Runs git there, with the user's index and settings. */
  git: Git;
  /** The top of the work tree. */
  top: string;
  /** Holds the index. Each linked worktree has its own. */
  gitDir: string;
  /** Holds the objects. */
  commonDir: string;
  objectFormat: string;
  /** The `core` settings in force, by their lower-case names. */
  config: Record<string, string>;
  /** The part of `config` that decides which files there are, and which of them git converts. */
  fileSettings: Record<string, string>;
}

const FILE_SETTINGS = /^core\.(excludesfile|attributesfile|ignorecase|precomposeunicode)$/;

/** The repository around `dir`, or `GIT_FAILED`. Neither command here reads the index or runs a hook. */
export async function findRepository(dir: string): Promise<Repository> {
  const locations = ['--git-dir', '--git-common-dir', '--show-cdup'];
  const questions = ['--is-inside-work-tree', '--show-object-format', ...locations];
  const [answers, settings] = await Promise.all([
    git(dir, ['rev-parse', ...questions]).catch((error: HarnessError) => {
      throw error.message.startsWith('not a git repository') ? notInRepositoryError() : error;
    }),
    git(dir, ['config', '-z', '--get-regexp', '^core\\.'], { tolerate: 1 }),
  ]);
  const [inside, objectFormat = '', gitDir = '', commonDir = '', up = ''] = answers.toString().split('\n');
  if (inside !== 'true') throw notInRepositoryError();

  const config: Record<string, string> = {};
  for (const setting of settings.toString().split('\0').slice(0, -1)) {
    const [key = '', value = 'true'] = setting.split('\n');
    config[key] = value;
  }
  const real = await realpath(dir);
  const top = resolve(real, up);
  return {
    git: (args, options) => git(top, args, options),
    top,
    gitDir: resolve(real, gitDir),
    commonDir: resolve(real, commonDir),
    objectFormat,
    config,
    fileSettings: Object.fromEntries(Object.entries(config).filter(([key]) => FILE_SETTINGS.test(key))),
  };
}

/** The id that a revision names, or an empty string if there is none. */
export async function resolveRevision(git: Git, revision: string): Promise<string> {
  return String(await git(['rev-parse', '--quiet', '--verify', revision], { tolerate: 1 })).trim();
}

/** The object that each ref names. A running git finds no ref at all once the repository has changed its format. */
async function findRefs(git: Git, refs: string[]): ReturnType<typeof findObjects> {
  const [head, ...found] = await findObjects(git, ['HEAD', ...refs]);
  return head ? found : findObjects((args, options) => git(args, { ...options, isQuery: false }), refs);
}

/**
 * The commit at HEAD, or an empty string where there is none yet. It asks a fresh git: one that keeps running can miss
 * a change of `packed-refs` that is made within the same second.
 */
export function findHead(git: Git): Promise<string> {
  return resolveRevision(git, 'HEAD');
}

/** The commit at HEAD, or the empty tree where there is none yet. */
export async function readHead({ git }: Repository): Promise<string> {
  return (await findHead(git)) || String(await git(['mktree'])).trim();
}

/** The branch that HEAD is on, if any. */
export async function readBranch(git: Git): Promise<string | undefined> {
  return String(await git(['branch', '--show-current'])).trim() || undefined;
}

/** Also false if either is not a commit. */
export function isAncestor(git: Git, commit: string, descendant: string): Promise<boolean> {
  return succeeds(git(['merge-base', '--is-ancestor', commit, descendant]));
}

/** The latin1 paths that `git status` lists. It does not write the user's index. */
export async function listUncommitted(git: Git, ...args: string[]): Promise<string[]> {
  const env = { GIT_OPTIONAL_LOCKS: '0' };
  // Git would read the settings of a nested repository, which a confined command may have made.
  const nested = currentConfinement() ? ['--ignore-submodules=dirty'] : [];
  const listing = await git(['status', '--porcelain', '-z', '--no-renames', ...nested, ...args], { env });
  return splitRecords(listing).map((record) => record.slice(3));
}

/** The latin1 paths that git ignores, among `paths`. */
export async function filterIgnored(git: Git, paths: string[], ...flags: string[]): Promise<Set<string>> {
  if (paths.length === 0) return new Set();
  const input = joinRecords(paths.map((path) => `./${path}`));
  const ignored = await git(['check-ignore', ...flags, '-z', '--stdin'], { input, tolerate: 1 });
  return new Set(splitRecords(ignored).map((path) => path.slice(2)));
}

/** The latin1 paths that a sparse checkout leaves off the disk. */
export async function listSparsePaths(git: Git): Promise<Set<string>> {
  const records = splitRecords(await git(['ls-files', '-z', '-t']));
  return new Set(records.flatMap((record) => (record.startsWith('S') ? record.slice(2) : [])));
}

/** Whether git reads a setting's value as true. */
export function isEnabled(value = ''): boolean {
  return !/^(false|no|off|0|)$/i.test(value);
}

function notInRepositoryError(): HarnessError {
  return new HarnessError('GIT_FAILED', 'it is not in a git repository (`git init` makes one)');
}

export const GITMODULES = '.gitmodules';

/** The latin1 paths that the `.gitmodules` of a work tree names. */
export async function declaredSubmodules(top: string): Promise<string[]> {
  if (!new Disk(top).file(GITMODULES)) return [];
  return readSubmodules((args, options) => git('/', args, options), `--file=${join(top, GITMODULES)}`);
}

/** The paths that a `--file` or `--blob` of `git config` declares. None if git cannot read that source. */
export async function readSubmodules(run: Git, source: string): Promise<string[]> {
  const args = ['config', source, '-z', '--get-regexp', '^submodule\\..*\\.path$'];
  const records = await run(args).then(splitRecords, () => []);
  return records.map((record) => record.slice(record.indexOf('\n') + 1).replace(/\/$/, ''));
}

/** The first that exists names the operation, since a rebase can stop in a merge or a cherry-pick. */
const OPERATION_FILES = {
  'rebase-apply/applying': '`git am`',
  'rebase-apply': 'a rebase',
  'rebase-merge': 'a rebase',
  MERGE_HEAD: 'a merge',
  BISECT_LOG: 'a bisect',
};
/** A reftable repository does not keep these as files. */
const OPERATION_REFS = { CHERRY_PICK_HEAD: 'a cherry-pick', REVERT_HEAD: 'a revert' };

/** Names the git operation that is in progress. A commit would conclude it, or be dropped when it is aborted. */
export async function findUnfinishedOperation({ git, gitDir }: Repository): Promise<string | undefined> {
  for (const [name, operation] of Object.entries(OPERATION_FILES))
    if (existsSync(join(gitDir, name))) return operation;
  const objects = await findRefs(git, Object.keys(OPERATION_REFS));
  const picking = Object.values(OPERATION_REFS).find((_, at) => objects[at]?.type === 'commit');
  if (picking) return picking;
  // Between two commits of a series, only its list is left.
  return existsSync(join(gitDir, 'sequencer/todo')) ? 'a cherry-pick or a revert' : undefined;
}
