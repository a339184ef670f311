import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { codeOf, HarnessError } from '../events/HarnessError';

export interface GitOptions {
  input?: Buffer | string;
  env?: NodeJS.ProcessEnv;
  /** Settings for this one command. */
  config?: Record<string, string>;
  /** An exit code that is an answer, not a failure. */
  tolerate?: number;
}

/** These say where git and the user's settings are, and who the user is. The other `GIT_` variables would redirect a command. */
const HARMLESS =
  /^(?!GIT_)|^GIT_(CONFIG_|AUTHOR_|COMMITTER_|CEILING_DIRECTORIES|DISCOVERY_ACROSS_FILESYSTEM|EXEC_PATH)/;

export function gitEnv(more: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => HARMLESS.test(name));
  return { ...Object.fromEntries(inherited), ...more };
}

/** Runs git in `cwd` and gives its output. A failure is `GIT_FAILED`, in git's own words. */
export function git(cwd: string, args: readonly string[], options: GitOptions = {}): Promise<Buffer> {
  const env = gitEnv({ LC_ALL: 'C', ...options.env });
  const settings = Object.entries(options.config ?? {}).flatMap(([key, value]) => ['-c', `${key}=${value}`]);

  return new Promise((resolve, reject) => {
    // In a group of its own, neither Ctrl-C nor a kill of ours stops git halfway through writing a file.
    const child = spawn('git', [...settings, ...args], { cwd, env, detached: true });
    const [stdout, stderr]: [Buffer[], Buffer[]] = [[], []];
    child.stdout.on('data', (chunk: Buffer) => stdout.push(chunk));
    child.stderr.on('data', (chunk: Buffer) => stderr.push(chunk));
    const fail = (cause: Error): void =>
      reject(
        new HarnessError('GIT_FAILED', explain(cause, cwd, Buffer.concat(stderr).toString()), { cause }),
      );
    child.on('error', fail).on('close', (code, signal) => {
      if (code === 0 || code === options.tolerate) resolve(Buffer.concat(stdout));
      else fail(new Error(`git ${args[0]} ended with ${signal ?? `exit code ${code}`}`));
    });
    // Git may exit before it has read its input, and its exit code tells why.
    child.stdin.on('error', () => undefined).end(options.input);
  });
}

function explain(error: Error, cwd: string, stderr: string): string {
  if (codeOf(error) === 'ENOENT') {
    return existsSync(cwd) ? 'git is not installed, or not on the PATH' : `the folder ${cwd} does not exist`;
  }
  const lines = stderr.split('\n').filter((line) => line.trim() && !/^(warning|hint):/.test(line));
  return lines.map((line) => line.trim().replace(/^(fatal|error): /, '')).join('; ') || error.message.trim();
}
