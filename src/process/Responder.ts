import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { Mutex } from 'async-mutex';
import { noop } from 'rxjs';
import type { Run } from '../scope/Run';
import { currentScope } from '../scope/Scope';
import type { Launch } from './Launcher';
import { readUntilMark } from './readUntilMark';
import { type StartedProgram, startProgram } from './spawn';

const MAX_RESPONDERS = 16;

/** The key of a run's responders, by how each was started. */
function respondersOf(run: Run): Map<string, Responder> {
  const responders = new Map<string, Responder>();
  run.onClose(() => Promise.all([...responders.values()].map((responder) => responder.close())));
  return responders;
}

/**
 * Gives the `input` of a launch to a program that the run keeps running, and returns its answer. The program must
 * answer line by line, and repeat a line that it does not understand. Undefined if there is no answer, for any reason:
 * then run the program by itself.
 */
export async function askResponder(
  { input = '', ...launch }: Launch,
  baseEnv: () => NodeJS.ProcessEnv,
): Promise<Buffer | undefined> {
  const run = currentScope()?.run;
  if (!run || run.root.closed) return undefined;
  const [responders, key] = [run.get(respondersOf), JSON.stringify(launch)];
  try {
    if (!responders.has(key) && responders.size < MAX_RESPONDERS)
      responders.set(key, new Responder(launch, baseEnv()));
    return await responders.get(key)?.ask(input);
  } catch {
    responders.delete(key);
    return undefined;
  }
}

class Responder {
  private readonly program: StartedProgram;
  /** Rejects once the program has exited. */
  private readonly exited: Promise<never>;
  private readonly mark = `end-${randomUUID()}`;
  private readonly lock = new Mutex();

  constructor({ cwd, command: [file = '', ...args], env }: Launch, baseEnv: NodeJS.ProcessEnv) {
    this.program = startProgram(file, args, { cwd, env: { ...baseEnv, ...env }, hasInput: true });
    this.exited = once(this.program, 'close').then(() => Promise.reject(new Error(`${file} has gone`)));
    this.exited.catch(noop);
    this.program.stdin?.on('error', noop);
    this.program.stderr.resume();
  }

  ask(input: Buffer | string): Promise<Buffer> {
    return this.lock.runExclusive(async () => {
      const answer = readUntilMark(this.program.stdout, this.mark, this.exited);
      this.program.stdin?.write(Buffer.concat([Buffer.from(input), Buffer.from(`${this.mark}\n`)]));
      return (await answer)[0];
    });
  }

  async close(): Promise<void> {
    this.program.stdin?.end();
    await this.exited.catch(noop);
  }
}
