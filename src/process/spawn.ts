// The one place that starts programs. The lint keeps `node:child_process` out of every other file.
import { type ChildProcessByStdio, execFileSync, spawn } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';

export type StartedProgram = ChildProcessByStdio<Writable | null, Readable, Readable>;

/** Starts a program in a process group of its own, which neither Ctrl-C nor a signal to our group reaches. */
export function startProgram(
  file: string,
  args: readonly string[],
  { cwd, env, hasInput }: { cwd: string; env: NodeJS.ProcessEnv; hasInput: boolean },
): StartedProgram {
  return spawn(file, args, {
    cwd,
    env,
    detached: true,
    stdio: [hasInput ? 'pipe' : 'ignore', 'pipe', 'pipe'],
  }) as StartedProgram;
}

/** Gives the output of a program, for code that cannot wait, such as an exit handler. */
export function outputOfSync(file: string, args: readonly string[], env: NodeJS.ProcessEnv): string {
  return execFileSync(file, args, {
    env,
    encoding: 'utf8',
    maxBuffer: Infinity,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
}
