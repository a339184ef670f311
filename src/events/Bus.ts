import { type Observable, Subject } from 'rxjs';
import type { HarnessEvent } from './HarnessEvent';

/** The single `Subject` on which every agent, monologue and harness event travels. */
export class Bus {
  private readonly subject = new Subject<HarnessEvent>();
  private readonly mailbox: HarnessEvent[] = [];
  private seq = 0;
  private isDelivering = false;
  private closed = false;

  readonly events$: Observable<HarnessEvent> = this.subject.asObservable();
  /** These get each event before any subscriber, so that whatever was seen has been recorded. */
  recorders?: Set<(event: HarnessEvent) => void>;

  /** Numbers the event and delivers it. Nothing follows the event that closes a run. */
  publish(event: HarnessEvent): void {
    if (this.closed) return;
    this.closed = closesRun(event);
    event.seq = this.seq++;

    // An event published by a handler waits its turn, or later subscribers would see it too early.
    if (this.isDelivering) return void this.mailbox.push(event);
    this.isDelivering = true;
    this.deliver(event);
    if (this.mailbox.length > 0) {
      for (const next of this.mailbox) this.deliver(next);
      this.mailbox.length = 0;
    }
    this.isDelivering = false;
    if (this.closed) this.subject.complete();
  }

  private deliver(event: HarnessEvent): void {
    if (this.recorders) for (const record of this.recorders) record(event);
    this.subject.next(event);
  }
}

function closesRun({ type, topic }: HarnessEvent): boolean {
  return (
    (type === 'harness' && topic === 'harness:complete') || (type === 'error' && topic === 'harness:error')
  );
}
