import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import type { Run } from '../scope/Run';
import { currentScope } from '../scope/Scope';
import { tempPrefix } from './paths';
import { readUntilMark } from './readUntilMark';
import { shellQuoted } from './shellQuoted';
import { type StartedProgram, startProgram } from './spawn';

export interface Launch {
  cwd: string;
  command: readonly string[];
  /** Added to the launcher's environment. `undefined` unsets a variable. */
  env?: NodeJS.ProcessEnv;
  input?: Buffer | string;
}

interface LaunchResult {
  /** As a shell reports it: 127 for a missing program. */
  code: number;
  stdout: Buffer;
  stderr: Buffer;
}

/** The exit code when `cwd` cannot be entered. */
export const NO_FOLDER = 125;

const MAX_IDLE = 16;

/** The key of the launchers that a run keeps for its next commands. */
function idleLaunchers(run: Run): Launcher[] {
  const idle: Launcher[] = [];
  run.onClose(() => Promise.all(idle.splice(0).map((launcher) => launcher.close())));
  return idle;
}

/** Runs a short program to its end, even if the run is cancelled. `baseEnv` gives the environment of a new launcher. */
export async function runToEnd(launch: Launch, baseEnv: () => NodeJS.ProcessEnv): Promise<LaunchResult> {
  const run = currentScope()?.run;
  const idle = run?.get(idleLaunchers) ?? [];
  const launcher = idle.pop() ?? new Launcher(baseEnv());
  let isKept = false;
  try {
    const ended = await launcher.run(launch);
    isKept = run?.root.closed === false && idle.length < MAX_IDLE;
    return ended;
  } finally {
    if (isKept) idle.push(launcher);
    else await launcher.close();
  }
}

/**
 * A waiting shell that starts short programs, one at a time. Node's own `spawn` forks all of Node, which
 * blocks it for several times as long as a small git command takes, and a task needs dozens.
 */
export class Launcher {
  private readonly shell: StartedProgram;
  /** Rejects once the shell has exited. */
  private readonly exited: Promise<never>;
  private readonly id = randomUUID();

  constructor(env: NodeJS.ProcessEnv) {
    // The shell has its own process group, so neither Ctrl-C nor our death stops a program halfway through a write.
    this.shell = startProgram('/bin/sh', [], { env, cwd: '/', hasInput: true });
    this.exited = once(this.shell, 'close').then(() =>
      Promise.reject(new Error('the shell that starts git has gone')),
    );
    this.exited.catch(() => undefined);
    if (this.hasStarted) this.shell.stdin?.on('error', () => undefined);
  }

  /** With no file descriptors left, Node gives a child no pipes, and says why a moment later. */
  private get hasStarted(): boolean {
    return this.shell.pid !== undefined;
  }

  async run({ cwd, command, env = {}, input }: Launch): Promise<LaunchResult> {
    if (!this.hasStarted) return this.exited;
    const inputFile = input === undefined ? undefined : `${tempPrefix()}input-${this.id}`;
    const variables = Object.entries(env).map(([name, value]) =>
      value === undefined ? `unset ${name};` : `export ${name}=${shellQuoted(value)};`,
    );
    const line = `cd ${shellQuoted(cwd)} || exit ${NO_FOLDER}; ${variables.join(' ')} exec ${command.map(shellQuoted).join(' ')}`;
    try {
      // Not a pipe: if we were killed halfway through writing, the program would act on partial input.
      if (inputFile) writeFileSync(inputFile, input ?? '', { mode: 0o600, flag: 'wx' });
      const outputs = Promise.all([
        readUntilMark(this.shell.stdout, this.id, this.exited),
        readUntilMark(this.shell.stderr, this.id, this.exited),
      ]);
      const mark = `printf '${this.id}%d\\n' $code`;
      this.shell.stdin?.write(
        `(${line}) <${shellQuoted(inputFile ?? '/dev/null')}; code=$?; ${mark}; ${mark} >&2\n`,
      );
      const [[stdout, code], [stderr]] = await outputs;
      return { code: Number(code), stdout, stderr };
    } finally {
      if (inputFile) rmSync(inputFile, { force: true });
    }
  }

  async close(): Promise<void> {
    if (!this.hasStarted) return;
    this.shell.stdin?.end();
    // A process left running, such as git's file monitor, may hold the pipes open.
    for (const output of [this.shell.stdout, this.shell.stderr]) output.destroy();
    await this.exited.catch(() => undefined);
  }
}
