import { type Observable, Subject } from 'rxjs';
import type { HarnessEvent } from './HarnessEvent';

/** The single `Subject` on which every agent, monologue and harness event travels. */
export class Bus {
  private readonly subject = new Subject<HarnessEvent>();
  private readonly queued: HarnessEvent[] = [];
  private readonly recorders: ((event: HarnessEvent) => void)[] = [];
  private readonly actions: (() => void)[] = [];
  private seq = 0;
  private delivering?: HarnessEvent;
  private isClosed = false;

  readonly events$: Observable<HarnessEvent> = this.subject.asObservable();

  /** The `seq` that the next event will get. */
  get nextSeq(): number {
    return this.seq;
  }

  /** The event that subscribers are being given just now. */
  get eventInDelivery(): HarnessEvent | undefined {
    return this.delivering;
  }

  /** A recorder gets each event before any subscriber does, so nobody acts on an event that is not recorded. */
  addRecorder(record: (event: HarnessEvent) => void): void {
    this.recorders.push(record);
  }

  /** Call it just before `publish`: `act` is called once that event and all the queued ones have been delivered. */
  afterDelivery(act: () => void): void {
    this.actions.push(act);
  }

  /** Numbers the event and delivers it. Nothing follows the event that closes a run. */
  publish(event: HarnessEvent): void {
    if (this.isClosed) return;
    this.isClosed = closesRun(event);
    event.seq = this.seq++;

    // An event published by a handler is queued, or later subscribers would see it too early.
    if (this.delivering) return void this.queued.push(event);
    this.deliver(event);
    if (this.queued.length > 0) {
      for (const next of this.queued) this.deliver(next);
      this.queued.length = 0;
    }
    this.delivering = undefined;
    if (this.isClosed) this.subject.complete();
    while (this.actions.length > 0) this.actions.shift()?.();
  }

  private deliver(event: HarnessEvent): void {
    this.delivering = event;
    for (const record of this.recorders) record(event);
    this.subject.next(event);
  }
}

/** Whether this is the last event of its run. */
export function closesRun({ type, topic }: HarnessEvent): boolean {
  return (
    (type === 'harness' && topic === 'harness:complete') || (type === 'error' && topic === 'harness:error')
  );
}
