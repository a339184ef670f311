// The one place that starts programs. The lint keeps `node:child_process` out of every other file.
import {
  type ChildProcess,
  type ChildProcessByStdio,
  execFileSync,
  type IOType,
  spawn,
} from 'node:child_process';
import type { Readable, Writable } from 'node:stream';

/** The descriptor of a program's channel. A shell can name only one digit, and scripts tend to use 3, 4 and 9. */
export const CHANNEL_FD = 8;

export type StartedProgram = ChildProcessByStdio<Writable | null, Readable, Readable>;

/** Starts a program in a process group of its own, which neither Ctrl-C nor a signal to our group reaches. */
export function startProgram(
  file: string,
  args: readonly string[],
  options: { cwd: string; env: NodeJS.ProcessEnv; hasInput: boolean; hasChannel?: boolean },
): StartedProgram {
  const { cwd, env, hasInput, hasChannel } = options;
  const stdio: IOType[] = [hasInput ? 'pipe' : 'ignore', 'pipe', 'pipe'];
  if (hasChannel) addChannel(stdio, 'pipe');
  return spawn(file, args, { cwd, env, detached: true, stdio }) as StartedProgram;
}

/** Starts a program on this process's own input, output and channel, with the open file `third` as descriptor 3. */
export function startInOurPlace(
  file: string,
  args: readonly string[],
  third: number,
  hasChannel: boolean,
): ChildProcess {
  const stdio: (IOType | number)[] = [0, 1, 2, third];
  if (hasChannel) addChannel(stdio, CHANNEL_FD);
  return spawn(file, args, { stdio });
}

function addChannel(stdio: (IOType | number)[], channel: IOType | number): void {
  stdio.push(...Array<IOType>(CHANNEL_FD - stdio.length).fill('ignore'), channel);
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
