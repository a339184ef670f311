import type { EarlierParts, HarnessEvent } from '../events/HarnessEvent';
import { RunOverview } from '../sinks/overview/RunOverview';

/** Adds up the time and cost of runs that each resume the one before. */
export class RecordedParts {
  private latest?: RunOverview;

  constructor(private readonly beforeFirst?: EarlierParts) {}

  get total(): EarlierParts | undefined {
    return this.latest?.toEarlierParts() ?? this.beforeFirst;
  }

  observe(event: HarnessEvent): void {
    if (event.topic !== 'harness:start') return void this.latest?.add(event);
    // An older release did not say what came before a resume.
    const earlier = event.earlier ?? this.total;
    this.latest = new RunOverview();
    this.latest.add({ ...event, earlier });
  }
}
