import { defer, firstValueFrom, ignoreElements, map, merge, ReplaySubject, tap, timer } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import { cancellation } from '../scope/Scope';
import type { Server } from './Server';

/** A fault is reported once it has lasted this long. */
const NOTICE_MS = 3000;

/** Keeps a remote call from hanging in silence: reports a fault within seconds, and fails the call if it lasts. */
export class Watchdog {
  /** Whether a command has gone unanswered for `NOTICE_MS`. */
  isSilent = false;
  private noWorkerSince?: number;
  private readonly interrupted$ = new ReplaySubject<never>();

  constructor(
    private readonly server: Server,
    private readonly patienceMs: number,
    private readonly report: (fault: string) => void,
  ) {}

  /** Runs Redis commands with a time limit. By themselves they would wait for ever. */
  async guard<T>(commands: () => Promise<T>): Promise<T> {
    const { server } = this;
    const seconds = this.patienceMs / 1000;
    const notice$ = timer(NOTICE_MS).pipe(
      tap(() => {
        this.isSilent = true;
        this.report(`Redis at ${server.name} does not answer. The run waits up to ${seconds} s for it.`);
      }),
      ignoreElements(),
    );
    const giveUp$ = timer(Math.max(this.patienceMs, NOTICE_MS + 1)).pipe(
      map(() => {
        throw server.explainError(new Error(`no answer in ${seconds} s`));
      }),
    );
    try {
      const result = await firstValueFrom(merge(this.interrupted$, defer(commands), notice$, giveUp$));
      // Workers need a moment to come back too.
      if (this.isSilent) [this.isSilent, this.noWorkerSince] = [false, undefined];
      return result;
    } catch (error) {
      throw error instanceof HarnessError ? error : server.explainError(error);
    }
  }

  watchWorkers(hasWorker: boolean): void {
    this.noWorkerSince = hasWorker ? undefined : (this.noWorkerSince ?? Date.now());
    if (this.noWorkerSince === undefined) return;
    const problem = `No worker is at ${this.server.name}. Start one with \`harness worker --queue URL\`.`;
    const waitedMs = Date.now() - this.noWorkerSince;
    if (waitedMs >= this.patienceMs) throw new HarnessError('QUEUE_NO_WORKER', problem);
    if (waitedMs > 0) this.report(`${problem} The run waits up to ${this.patienceMs / 1000} s.`);
  }

  /** Fails the commands that are guarded now, and any later ones before they are sent. */
  interrupt(): void {
    this.interrupted$.error(cancellation('its subscriber left'));
  }
}
