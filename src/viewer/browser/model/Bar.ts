import type { HarnessEvent } from '../../../events/HarnessEvent';
import { NOTHING_USED, type Tally } from '../../../events/Tally';
import type { Span } from '../../../operators/spans';

export type Kind = Span['kind'] | 'run' | 'attempt' | 'narration' | 'wait';

/** Whatever can be chosen, to see its details. */
export type Item = Bar | HarnessEvent;

/** A stretch of work. Unlike a `Span`, it is there from its start. */
export class Bar {
  /** In milliseconds. A task that is only planned has none. */
  start?: number;
  end?: number;
  outcome?: Span['outcome'];
  error?: string;
  opening?: HarnessEvent;
  closing?: HarnessEvent;
  /** What it and all inside it used. */
  tally: Tally = NOTHING_USED;
  /** What happened directly inside it, in order. */
  story: Item[] = [];
  /** Its attempts, once there is more than one. They then hold its story. */
  readonly attempts: Bar[] = [];
  /** The rows of a run, phase or task: more than one where its calls overlap. */
  readonly tracks: Track[] = [];
  /** The phases and tasks directly inside it. */
  readonly lanes: Bar[] = [];
  /** Where it is drawn. */
  track: Track;

  constructor(
    readonly kind: Kind,
    public name: string,
    public parent?: Bar,
  ) {
    this.track = parent && kind !== 'phase' && kind !== 'task' ? parent.track : this.addTrack();
  }

  /** The run, phase or task in whose lane it lies. */
  get lane(): Bar {
    return this.track.lane;
  }

  /** Where its story goes on. */
  get current(): Bar {
    return this.attempts.at(-1) ?? this;
  }

  /** From the run inwards. */
  get ancestors(): Bar[] {
    const ancestors = [];
    for (let bar = this.parent; bar; bar = bar.parent) ancestors.push(bar);
    return ancestors.reverse();
  }

  beginAt(opening: HarnessEvent): this {
    this.opening = opening;
    this.start = +opening.timestamp;
    return this;
  }

  addTrack(): Track {
    const track = { lane: this, bars: [], waits: [] };
    this.tracks.push(track);
    return track;
  }
}

/** One row of a lane. */
export interface Track {
  readonly lane: Bar;
  /** Calls and checks, none of which overlap. */
  readonly bars: Bar[];
  readonly waits: Bar[];
}

export function startOf(item: Item): number {
  return item instanceof Bar ? (item.start ?? Infinity) : item.timestamp.getTime();
}

/** Where a bar ends as of `now`. A wait is over when what waited is. */
export function endOf(bar: Bar, now: number): number {
  const end = bar.kind === 'wait' ? Math.min(bar.end ?? now, bar.parent?.end ?? now) : (bar.end ?? now);
  return Math.max(end, bar.start ?? end);
}
