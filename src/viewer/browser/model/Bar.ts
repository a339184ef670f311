import type { HarnessEvent } from '../../../events/HarnessEvent';
import { NOTHING_USED, type Tally } from '../../../events/Tally';
import type { Span } from '../../../operators/spans';

export type Kind = Span['kind'] | 'run' | 'attempt' | 'narration' | 'wait';

export type BarState = Span['outcome'] | 'running' | 'planned';

/** Anything that the user can select. */
export type Item = Bar | HarnessEvent;

/** A piece of work on the timeline. Unlike a `Span`, it exists before the work has ended. */
export class Bar {
  /** In milliseconds. Absent for a task that is only planned. */
  start?: number;
  end?: number;
  outcome?: Span['outcome'];
  error?: string;
  opening?: HarnessEvent;
  closing?: HarnessEvent;
  /** The usage of this bar and its descendants. */
  tally: Tally = NOTHING_USED;
  /** The bars and events directly inside this bar, in order. */
  contents: Item[] = [];
  /** Filled once there is a retry. The attempts then hold the contents. */
  readonly attempts: Bar[] = [];
  /** The rows of a run, phase or task: more than one where its calls overlap. */
  readonly tracks: Track[] = [];
  /** The phases and tasks directly inside this bar. */
  readonly lanes: Bar[] = [];
  /** The row in which this bar is drawn. */
  track: Track;

  constructor(
    readonly kind: Kind,
    public name: string,
    public parent?: Bar,
  ) {
    this.track = parent && kind !== 'phase' && kind !== 'task' ? parent.track : this.addTrack();
  }

  /** The run, phase or task in whose lane this bar lies. */
  get lane(): Bar {
    return this.track.lane;
  }

  /** The bar that receives new contents: the latest attempt, or else this bar. */
  get current(): Bar {
    return this.attempts.at(-1) ?? this;
  }

  /** Outermost first. */
  get ancestors(): Bar[] {
    const ancestors = [];
    for (let bar = this.parent; bar; bar = bar.parent) ancestors.push(bar);
    return ancestors.reverse();
  }

  get isReused(): boolean {
    return this.opening?.topic === 'agent:session_start' && this.opening.reused === true;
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

export function startTime(item: Item): number {
  return item instanceof Bar ? (item.start ?? Infinity) : item.timestamp.getTime();
}

/** Where a bar ends as of `now`. A wait ends no later than its parent. */
export function endTime(bar: Bar, now: number): number {
  const end = bar.kind === 'wait' ? Math.min(bar.end ?? now, bar.parent?.end ?? now) : (bar.end ?? now);
  return Math.max(end, bar.start ?? end);
}

export function barState(bar: Bar, isRunning: boolean): BarState {
  return bar.outcome ?? (bar.start === undefined ? 'planned' : isRunning ? 'running' : 'unfinished');
}
