import { EventEmitter } from 'node:events';
import { PassThrough } from 'node:stream';
import { filter, lastValueFrom, merge, NEVER, ReplaySubject, tap } from 'rxjs';
import { type Command, type ProcessExit, runProcess } from '../../process/runProcess';

/** `runProcess` as the child process that the SDK expects. The SDK's own would not stop the whole tree. */
export class SdkProcess extends EventEmitter {
  readonly stdin = new PassThrough();
  readonly stdout = new PassThrough();
  killed = false;
  exitCode: number | null = null;
  signalCode: NodeJS.Signals | null = null;
  /** Resolves once the whole tree has exited, or with `undefined` if the program could not start. */
  readonly exited: Promise<ProcessExit | undefined>;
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
    this.exited = lastValueFrom(exit$).then(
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
