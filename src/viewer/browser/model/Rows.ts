import { connect, filter, merge, type Observable, type Subscription } from 'rxjs';
import { callKind } from '../../../events/callKinds';
import type { HarnessEvent } from '../../../events/HarnessEvent';
import { forTask } from '../../../operators/forTask';
import { ofType } from '../../../operators/ofType';
import { outcomeOf } from '../../../sinks/overview/outcome';
import { whyStopped } from '../../../sinks/whyStopped';
import { type Bar, type Item, startTime, type Track } from './Bar';
import { isBarEdge, type Timeline } from './Timeline';

/** The rows and marbles of a timeline that match a query. Follows new events until `close()`. */
export class Rows {
  /** How many marbles there are. */
  matches = 0;
  private readonly marbles = new Map<Track, HarnessEvent[]>();
  private readonly subscription: Subscription;
  private cache = { at: -1, tracks: [] as Track[] };

  constructor(
    readonly timeline: Timeline,
    readonly query: Query,
  ) {
    this.subscription = selectEvents(timeline.events$, query).subscribe((event) => {
      const track = timeline.findTrack(event);
      if (!this.marbles.get(track)?.push(event)) this.marbles.set(track, [event]);
      this.matches++;
    });
  }

  get isFiltered(): boolean {
    return this.query.selectors.length + this.query.tasks.length > 0;
  }

  /** From top to bottom: each lane, then those inside it, and last the planned tasks. */
  get tracks(): Track[] {
    const at = this.timeline.events.length;
    if (at !== this.cache.at) this.cache = { at, tracks: at === 0 ? [] : this.listTracks() };
    return this.cache.tracks;
  }

  marblesIn(track: Track): readonly HarnessEvent[] {
    return this.marbles.get(track) ?? [];
  }

  /** A row's items from left to right, starting with its lane. */
  private itemsIn(track: Track): Item[] {
    const { lane, bars, waits } = track;
    const attempts = track === lane.track ? lane.attempts : [];
    const items = [...attempts, ...bars, ...waits, ...this.marblesIn(track)];
    items.sort((a, b) => startTime(a) - startTime(b));
    return track === lane.track ? [lane, ...items] : items;
  }

  /** The item to which a key moves the selection, if it is a navigation key. `page` is a number of rows. */
  navigate(from: Item, key: string, page: number): Item | undefined {
    const track = this.timeline.findTrack(from);
    const row = this.tracks.indexOf(track);
    const vertical = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page };
    const down = { ...vertical, Home: -Infinity, End: Infinity }[key];
    const right = { ArrowLeft: -1, ArrowRight: 1 }[key];

    if (right && row >= 0) {
      const items = this.itemsIn(track);
      return clampedAt(items, items.indexOf(from) + right);
    }
    const next = (down ?? right) && clampedAt(this.tracks, row + (down ?? 0));
    return next ? (next === next.lane.track ? next.lane : next.bars[0]) : undefined;
  }

  close(): void {
    this.subscription.unsubscribe();
  }

  private listTracks(): Track[] {
    const { run, planned } = this.timeline;
    const tracks: Track[] = [];
    const toVisit = [run, ...planned].reverse();
    for (let lane: Bar | undefined; (lane = toVisit.pop());) {
      for (const track of lane.tracks) if (this.isVisible(track)) tracks.push(track);
      for (const inner of lane.lanes.toReversed()) toVisit.push(inner);
    }
    return tracks;
  }

  private isVisible(track: Track): boolean {
    if (!this.isFiltered || this.marbles.has(track)) return true;
    const { tasks, selectors } = this.query;
    return selectors.length === 0 && track.lane.kind === 'task' && tasks.includes(track.lane.name);
  }
}

function clampedAt<T>(list: readonly T[], index: number): T | undefined {
  return list[Math.max(0, Math.min(index, list.length - 1))];
}

/** The parsed text of the filter box. */
export interface Query {
  tasks: string[];
  selectors: string[];
}

/** Parses selectors and task ids, separated by spaces or commas. An id may contain spaces. */
export function parseQuery(text: string, taskIds: ReadonlyMap<string, string>, topics: Set<string>): Query {
  const findTaskId = (word: string): string | undefined => taskIds.get(word.trim().toLowerCase());
  const words = text.split(',').flatMap((part) => (findTaskId(part) ? part : (part.match(/\S+/g) ?? [])));
  // Built-in names are in lower case, but a user's own may not be.
  const spellings = (word: string): string[] => (topics.has(word) ? [word] : [word, word.toLowerCase()]);
  return {
    tasks: [...new Set(words.flatMap((word) => findTaskId(word) ?? []))],
    selectors: words.filter((word) => !findTaskId(word)).flatMap(spellings),
  };
}

/** Keeps the events that match any selector, in any of the tasks. With no selector, keeps the notable ones. */
function selectEvents(all$: Observable<HarnessEvent>, { tasks, selectors }: Query): Observable<HarnessEvent> {
  const [first, ...rest] = selectors;
  const inTasks$ = all$.pipe(connect((shared$) => merge(...tasks.map((id) => shared$.pipe(forTask(id))))));
  const events$ = tasks.length > 0 ? inTasks$ : all$;
  return first === undefined ? events$.pipe(filter(isNotable)) : events$.pipe(ofType(first, ...rest));
}

function isNotable(event: HarnessEvent): boolean {
  if (event.topic === 'harness:memo' || (event.type === 'agent' && !callKind(event).isWork)) return false;
  return event.topic === 'agent:tool_result' ? event.isError : !isBarEdge(event);
}

/** The kinds of marble, from the least important to the most. */
const KINDS = ['other', 'text', 'narrative', 'tool', 'custom', 'changes', 'status', 'error'] as const;
export type MarbleKind = (typeof KINDS)[number];

export const marbleRank = (event: HarnessEvent): number => KINDS.indexOf(marbleKind(event));

export function marbleKind(event: HarnessEvent): MarbleKind {
  switch (event.topic) {
    case 'agent:narrative':
      return 'narrative';
    case 'agent:text':
    case 'agent:thinking':
      return 'text';
    case 'agent:tool_call':
    case 'agent:tool_progress':
      return 'tool';
    case 'agent:tool_result':
      return event.isError ? 'error' : 'tool';
    case 'agent:changes':
      return 'changes';
    case 'harness:status':
    case 'harness:command':
    case 'harness:question':
    case 'harness:answer':
      return 'status';
    case 'harness:error':
      return outcomeOf(event) === 'failed' ? 'error' : 'other';
    case 'phase:failed':
    case 'task:failed':
      return whyStopped(event) ? 'other' : 'error';
    case 'agent:session_end':
      return event.error && !event.cancelled ? 'error' : 'other';
    case 'validation:complete':
      return event.passed ? 'other' : 'error';
    default:
      return event.type === event.topic ? 'custom' : 'other';
  }
}
