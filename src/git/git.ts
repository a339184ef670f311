import { resolve } from 'node:path';
import { defer, lastValueFrom, type Observable, retry, timer } from 'rxjs';
import { HarnessError, toError } from '../events/HarnessError';
import { currentConfinement } from '../process/confinement';
import { NO_FOLDER, runToEnd } from '../process/Launcher';
import { askResponder } from '../process/Responder';

export interface GitOptions {
  input?: Buffer | string;
  env?: NodeJS.ProcessEnv;
  /** Settings for this one command. */
  config?: Record<string, string>;
  /** An exit code that is an answer, not a failure. */
  tolerate?: number;
  /**
   * The command answers each line of `input` and remembers nothing that can change, so one process can serve the
   * whole run. Each line must end in a newline.
   */
  isQuery?: boolean;
}

/** Runs git in one repository, with one index. */
export type Git = (args: string[], options?: GitOptions) => Promise<Buffer>;

/** The variables that git inherits. Other `GIT_` variables could redirect a command to another repository. */
const INHERITED =
  /^(?!GIT_)|^GIT_(CONFIG_|AUTHOR_|COMMITTER_|CEILING_DIRECTORIES|DISCOVERY_ACROSS_FILESYSTEM|EXEC_PATH)/;

/** The environment for a git command, with `more` added. */
export function gitEnv(more: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
  return { ...Object.fromEntries(inherited), ...more };
}

/** Runs git in `cwd` and returns its output. A failure is `GIT_FAILED`, with git's own message. */
export async function git(cwd: string, args: readonly string[], options: GitOptions = {}): Promise<Buffer> {
  const { config = {}, env, input, tolerate, isQuery } = withoutPrograms(options);
  const settings = Object.entries(config).flatMap(([key, value]) => ['-c', `${key}=${value}`]);
  const launch = { cwd: resolve(cwd), command: ['git', ...settings, ...args], env, input };
  const baseEnv = (): NodeJS.ProcessEnv => gitEnv({ LC_ALL: 'C' });
  const answer = isQuery && (await askResponder(launch, baseEnv));
  if (answer) return answer;
  const { code, stdout, stderr } = await runToEnd(launch, baseEnv).catch((cause: unknown) => {
    throw new HarnessError('GIT_FAILED', toError(cause).message, { cause });
  });
  if (code === 0 || code === tolerate) return stdout;

  const cause = new Error(`git ${args[0]} ended with exit code ${code}`);
  const absence =
    code === 127
      ? 'git is not installed, or not on the PATH'
      : code === NO_FOLDER && `the folder ${cwd} does not exist`;
  if (absence)
    throw new HarnessError('GIT_FAILED', absence, { cause: Object.assign(cause, { code: 'ENOENT' }) });
  const lines = String(stderr)
    .split('\n')
    .filter((line) => line.trim() && !/^(warning|hint):/.test(line));
  const message = lines.map((line) => line.trim().replace(/^(fatal|error): /, '')).join('; ');
  throw new HarnessError('GIT_FAILED', message || cause.message, { cause });
}

/** The run's own git is outside any sandbox, and so must start nothing that a confined command has left in the files. */
function withoutPrograms(options: GitOptions): GitOptions {
  const PATH = currentConfinement()?.trustedPath;
  if (PATH === undefined) return options;
  const inert = { 'core.hooksPath': '/dev/null', 'core.fsmonitor': '', 'safe.bareRepository': 'explicit' };
  return { ...options, config: { ...options.config, ...inert }, env: { ...options.env, PATH } };
}

/** `Promise.all`, but it rejects only once every command has ended, so that none is still at work on a retry. */
export async function allOrFirstError<T extends readonly unknown[] | []>(
  commands: T,
): Promise<{ -readonly [K in keyof T]: Awaited<T[K]> }> {
  await Promise.allSettled(commands);
  return Promise.all(commands);
}

export function succeeds(command: Promise<Buffer>): Promise<boolean> {
  return command.then(() => true).catch(() => false);
}

/** The trimmed output of a git command, or an empty string if it fails. */
export async function outputOrEmpty(command: Promise<Buffer>): Promise<string> {
  return String(await command.catch(() => '')).trim();
}

/** Retries for up to ten seconds on a lock, which editors and other git commands hold briefly. */
export function withLockRetry(run: Git): Git {
  const delay = (error: Error): Observable<0> => {
    if (!/index\.lock|cannot lock/.test(error.message)) throw error;
    return timer(200);
  };
  return (args, options) => lastValueFrom(defer(() => run(args, options)).pipe(retry({ count: 50, delay })));
}

/** The first git with `apply --cached --3way`, which merges and commits use. */
const MIN_VERSION = '2.32';

/** Refuses a git that is too old for `what`. `otherwise` names a way to do without it. */
export async function requireSupportedGit(what: string, otherwise: string): Promise<void> {
  const [version] = /\d+(\.\d+)+/.exec(String(await git('/', ['version']))) ?? [];
  if (!version || version.localeCompare(MIN_VERSION, 'en', { numeric: true }) >= 0) return;
  throw new HarnessError(
    'INVALID_USAGE',
    `${what} need git ${MIN_VERSION} or later, and this is git ${version}. Upgrade git, or ${otherwise}.`,
  );
}
