import { EventEmitter } from 'node:events';
import { PassThrough } from 'node:stream';
import { filter, lastValueFrom, merge, NEVER, ReplaySubject, tap } from 'rxjs';
import { type Command, type ProcessExit, runProcess } from '../../process/runProcess';

/** What the SDK asks us to start. */
export interface SpawnOptions {
  command: string;
  args: string[];
  env: NodeJS.ProcessEnv;
}

/** Our `runProcess`, in the shape of the child process that the SDK expects. Left alone, it would end only the first. */
export class SdkProcess extends EventEmitter {
  readonly stdin = new PassThrough();
  readonly stdout = new PassThrough();
  killed = false;
  exitCode: number | null = null;
  signalCode: NodeJS.Signals | null = null;
  /** Settles once the whole tree is gone. There is no exit if it could not start. */
  readonly gone: Promise<ProcessExit | undefined>;
  private readonly kill$ = new ReplaySubject<void>(1);

  constructor(command: Command, onStderr: (data: Buffer) => void) {
    super();
    const stop$ = merge(this.kill$, command.stop$ ?? NEVER);
    const exit$ = runProcess({ ...command, stop$, stdin: this.stdin }).pipe(
      tap((event) => {
        if (event.kind === 'stdout') this.stdout.write(event.data);
        if (event.kind === 'stderr') onStderr(event.data);
      }),
      filter((event) => event.kind === 'exit'),
    );
    this.gone = lastValueFrom(exit$).then(
      (exit) => {
        [this.exitCode, this.signalCode] = [exit.code, exit.signal];
        this.stdout.end();
        this.emit('exit', exit.code, exit.signal);
        return exit;
      },
      (error: unknown) => void this.emit('error', error),
    );
  }

  kill(): boolean {
    this.kill$.next();
    return (this.killed = true);
  }
}
