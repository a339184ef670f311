import type { Subscription } from 'rxjs';
import type { HarnessEvent } from '../../../events/HarnessEvent';
import { type Bar, type Item, startOf, type Track } from './Bar';
import { type Query, selectEvents } from './selectEvents';
import type { Timeline } from './Timeline';

/** The rows that a query leaves of a timeline, and their marbles. It keeps up until it is closed. */
export class Rows {
  /** How many marbles there are. */
  matches = 0;
  private readonly marbles = new Map<Track, HarnessEvent[]>();
  private readonly subscription: Subscription;
  private listed = { at: -1, tracks: [] as Track[] };

  constructor(
    readonly timeline: Timeline,
    readonly query: Query,
  ) {
    this.subscription = timeline.events$.pipe(selectEvents(query)).subscribe((event) => {
      const track = timeline.trackOf(event);
      if (!this.marbles.get(track)?.push(event)) this.marbles.set(track, [event]);
      this.matches++;
    });
  }

  get isFiltered(): boolean {
    return this.query.selectors.length + this.query.tasks.length > 0;
  }

  /** From top to bottom: each lane, then those inside it, and last the tasks to come. */
  get tracks(): Track[] {
    const at = this.timeline.events.length;
    if (at !== this.listed.at) this.listed = { at, tracks: at === 0 ? [] : this.list() };
    return this.listed.tracks;
  }

  marblesOf(track: Track): readonly HarnessEvent[] {
    return this.marbles.get(track) ?? [];
  }

  /** All that a row shows, from left to right. Its lane comes first. */
  itemsOf(track: Track): Item[] {
    const { lane, bars, waits } = track;
    const attempts = track === lane.track ? lane.attempts : [];
    const items = [...attempts, ...bars, ...waits, ...this.marblesOf(track)];
    items.sort((a, b) => startOf(a) - startOf(b));
    return track === lane.track ? [lane, ...items] : items;
  }

  close(): void {
    this.subscription.unsubscribe();
  }

  private list(): Track[] {
    const { run, planned } = this.timeline;
    const tracks: Track[] = [];
    const toVisit = [run, ...[...planned.values()].flat()].reverse();
    for (let lane: Bar | undefined; (lane = toVisit.pop());) {
      for (const track of lane.tracks) if (this.shows(track)) tracks.push(track);
      for (const inner of lane.lanes.toReversed()) toVisit.push(inner);
    }
    return tracks;
  }

  private shows(track: Track): boolean {
    if (!this.isFiltered || this.marbles.has(track)) return true;
    const { tasks, selectors } = this.query;
    return selectors.length === 0 && track.lane.kind === 'task' && tasks.includes(track.lane.name);
  }
}
