import { realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import { HarnessError } from '../events/HarnessError';
import { git, type Git } from './git';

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
  /** Those of them that say which files there are, and which of them git has converted. */
  fileSettings: Record<string, string>;
}

const FILE_SETTINGS = /^core\.(excludesfile|attributesfile|ignorecase|precomposeunicode)$/;

const QUESTIONS = [
  '--is-inside-work-tree',
  '--show-object-format',
  '--git-dir',
  '--git-common-dir',
  '--show-cdup',
];

/** The repository around `dir`, or `GIT_FAILED`. Neither command here reads the index or runs a hook. */
export async function findRepository(dir: string): Promise<Repository> {
  const [answers, settings] = await Promise.all([
    git(dir, ['rev-parse', ...QUESTIONS]).catch((error: HarnessError) => {
      throw error.message.startsWith('not a git repository') ? outsideGit() : error;
    }),
    git(dir, ['config', '-z', '--get-regexp', '^core\\.'], { tolerate: 1 }),
  ]);
  const [inside, objectFormat = '', gitDir = '', commonDir = '', up = ''] = answers.toString().split('\n');
  if (inside !== 'true') throw outsideGit();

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

/** The commit at HEAD, or the empty tree where there is none yet. */
export async function headOf({ git }: Repository): Promise<string> {
  const head = String(await git(['rev-parse', '--quiet', '--verify', 'HEAD'], { tolerate: 1 })).trim();
  return head || String(await git(['mktree'])).trim();
}

/** Whether git takes the value of a setting for true. */
export function isOn(value = ''): boolean {
  return !/^(false|no|off|0|)$/i.test(value);
}

function outsideGit(): HarnessError {
  return new HarnessError('GIT_FAILED', 'it is not in a git repository (`git init` makes one)');
}
