import { type Observable, Subject } from 'rxjs';
import type { HarnessEvent } from './HarnessEvent';

/** The single `Subject` on which every agent, monologue and harness event travels. */
export class Bus {
  private readonly subject = new Subject<HarnessEvent>();
  private readonly queued: HarnessEvent[] = [];
  private readonly recorders: ((event: HarnessEvent) => void)[] = [];
  private seq = 0;
  private isDelivering = false;
  private isClosed = false;

  readonly events$: Observable<HarnessEvent> = this.subject.asObservable();

  /** A recorder gets each event before any subscriber does, so nobody acts on an event that is not recorded. */
  addRecorder(record: (event: HarnessEvent) => void): void {
    this.recorders.push(record);
  }

  /** Numbers the event and delivers it. Nothing follows the event that closes a run. */
  publish(event: HarnessEvent): void {
    if (this.isClosed) return;
    this.isClosed = closesRun(event);
    event.seq = this.seq++;

    // An event published by a handler is queued, or later subscribers would see it too early.
    if (this.isDelivering) return void this.queued.push(event);
    this.isDelivering = true;
    this.deliver(event);
    if (this.queued.length > 0) {
      for (const next of this.queued) this.deliver(next);
      this.queued.length = 0;
    }
    this.isDelivering = false;
    if (this.isClosed) this.subject.complete();
  }

  private deliver(event: HarnessEvent): void {
    for (const record of this.recorders) record(event);
    this.subject.next(event);
  }
}

function closesRun({ type, topic }: HarnessEvent): boolean {
  return (
    (type === 'harness' && topic === 'harness:complete') || (type === 'error' && topic === 'harness:error')
  );
}
