import type { ReviewResult } from '../../../agents/verdict';
import type { HarnessEvent } from '../../../events/HarnessEvent';
import { NOTHING_USED, type Tally } from '../../../events/Tally';
import type { Span } from '../../../operators/spans';
import type { RunOverview } from '../../../sinks/overview/RunOverview';
import { type TaskOverview, timeOf } from '../../../sinks/overview/TaskTable';
import { whyStopped } from '../../../sinks/whyStopped';
import type { TaskWork } from './TaskWork';

export type Kind = Span['kind'] | 'run' | 'attempt' | 'narration' | 'wait';

export type BarState =
  Span['outcome'] | 'running' | 'planned' | 'rejected' | 'skipped' | 'waiting' | 'stopped';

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
  /** For the run. */
  overview?: RunOverview;
  /** For the latest bar of a task. */
  task?: Readonly<TaskOverview>;
  /** A resume took a call or a check inside this bar from the journal. */
  hasReusedWork = false;
  /** For a call of the Reviewer. */
  verdict?: ReviewResult;
  /** For a call whose reply became a document. */
  document?: RunDocument;
  /** For a task: what it changed. */
  work?: TaskWork;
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
    return this.stepId !== undefined && (this.opening as { reused?: unknown }).reused === true;
  }

  /** Like `tally`, but with what the earlier parts of a resumed run used. */
  get used(): Tally {
    return this.overview?.used ?? (this.task?.earlier ? this.task.used : this.tally);
  }

  /** The id of a call's or a check's step. */
  get stepId(): string | undefined {
    const { opening } = this;
    const isStep = opening?.topic === 'agent:session_start' || opening?.topic === 'validation:start';
    return isStep ? String(opening.callId) : undefined;
  }

  /** Whether this is a call on work that did not reach the user's files, or left them again. */
  get isThrownAway(): boolean {
    return this.kind === 'call' && this.lane.work?.isThrownAway(this.stepId ?? '') === true;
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

/** A document of a request, such as `plan.md`. */
export interface RunDocument {
  name: string;
  /** The call that wrote it. */
  author: Bar;
  /** As it was written. */
  text: string;
  /** As it was approved, with any edits of the user. */
  approvedText?: string;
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

/** How long the work really took. Gives `undefined` where the recording has only the time of repeating it for a resume. */
export function timeTaken(bar: Bar, now: number): number | undefined {
  const { start, overview, task, closing, parent } = bar;
  if (task?.earlier) return timeOf(task, now);
  if (start === undefined) return undefined;
  if (overview) return overview.timeAt(now);
  if (bar.isReused) return (closing as { tookMs?: number } | undefined)?.tookMs;
  return bar.hasReusedWork || (bar.kind === 'tool' && parent?.isReused)
    ? undefined
    : endTime(bar, now) - start;
}

export function barState({ task, overview, verdict, closing, outcome }: Bar, isRunning: boolean): BarState {
  if (task && task.state !== 'running')
    return task.state === 'passed' ? 'complete' : task.state === 'pending' ? 'planned' : task.state;
  if (overview?.outcome === 'waiting' || overview?.outcome === 'stopped') return overview.outcome;
  if (verdict?.passed === false) return 'rejected';
  return (closing && whyStopped(closing)) ?? outcome ?? (isRunning ? 'running' : 'unfinished');
}
