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
  const stdin = hasInput ? 'pipe' : 'ignore';
  return spawn(file, args, { cwd, env, detached: true, stdio: [stdin, 'pipe', 'pipe'] }) as StartedProgram;
}

/** Returns the output of a program, for code that cannot await, such as an exit handler. */
export function runSync(file: string, args: readonly string[], env: NodeJS.ProcessEnv): string {
  return execFileSync(file, args, {
    env,
    encoding: 'utf8',
    maxBuffer: Infinity,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
}
