import { defer, firstValueFrom, ignoreElements, map, merge, ReplaySubject, tap, timer } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import { status } from '../scope/publish';
import { cancellation } from '../scope/Scope';
import type { Coordinator } from './Coordinator';

/** A fault that lasts this long is told of. */
const NOTICE_MS = 3000;

/** Keeps a remote call from hanging in silence. A fault is told of within seconds, and ends the call if it lasts. */
export class Watchdog {
  /** Redis owes an answer, and has for a while. */
  isSilent = false;
  private aloneSince?: number;
  private readonly interrupted$ = new ReplaySubject<never>();

  constructor(
    private readonly coordinator: Coordinator,
    private readonly patienceMs: number,
  ) {}

  /** Runs commands of Redis, which by themselves would wait for ever. */
  async guard<T>(commands: () => Promise<T>): Promise<T> {
    const { server } = this.coordinator;
    const seconds = this.patienceMs / 1000;
    const notice$ = timer(NOTICE_MS).pipe(
      tap(() => {
        this.isSilent = true;
        this.say(`Redis at ${server.name} does not answer. The run waits up to ${seconds} s for it.`);
      }),
      ignoreElements(),
    );
    const giveUp$ = timer(Math.max(this.patienceMs, NOTICE_MS + 1)).pipe(
      map(() => {
        throw server.failure(new Error(`no answer in ${seconds} s`));
      }),
    );
    try {
      const result = await firstValueFrom(merge(this.interrupted$, defer(commands), notice$, giveUp$));
      // Workers need a moment to come back too.
      if (this.isSilent) [this.isSilent, this.aloneSince] = [false, undefined];
      return result;
    } catch (error) {
      throw error instanceof HarnessError ? error : server.failure(error);
    }
  }

  noteWorkers(hasWorker: boolean): void {
    this.aloneSince = hasWorker ? undefined : (this.aloneSince ?? Date.now());
    if (this.aloneSince === undefined) return;
    const problem = `No worker is at ${this.coordinator.server.name}. Start one with \`harness worker --queue URL\`.`;
    const alone = Date.now() - this.aloneSince;
    if (alone >= this.patienceMs) throw new HarnessError('QUEUE_NO_WORKER', problem);
    if (alone > 0) this.say(`${problem} The run waits up to ${this.patienceMs / 1000} s.`);
  }

  /** Fails the commands that are guarded now, and any later ones before they are sent. */
  interrupt(): void {
    this.interrupted$.error(cancellation('its subscriber left'));
  }

  private say(message: string): void {
    if (this.coordinator.isNews(message)) status(message);
  }
}
