import { AsyncResource } from 'node:async_hooks';
import {
  concatMap,
  debounce,
  EMPTY,
  first,
  map,
  Observable,
  of,
  startWith,
  Subject,
  switchMap,
  tap,
} from 'rxjs';
import { countWhile } from '../events/countWhile';
import type { HarnessEvent } from '../events/HarnessEvent';
import { waitOnAnyClock } from '../operators/waitOnAnyClock';
import type { PendingWork } from '../steps/PendingWork';
import type { Interval } from './RecordedTiming';

/** How much longer than in the recording a step is waited for, before the workflow counts as changed. */
const PATIENCE_MS = 1000;
/** The whole wait for a step once the workflow counts as changed. */
const SHORT_PATIENCE_MS = 50;

interface Turn extends Interval {
  index: number;
  /** Another step started while it ran. */
  hasLaterSibling?: boolean;
  isOver?: boolean;
  /** Set while it waits. */
  begin?: () => void;
}

/**
 * Makes repeated steps end in their recorded order, so that `mergeMap(…), toArray()` gives the next call the same input.
 * A step waits only for those that ended while it ran, so steps that ran one after another wait for nothing.
 */
export class RecordedOrder {
  private readonly turns: Turn[] = [];
  private readonly byEnd = new Map<HarnessEvent, Turn>();
  /** The turns whose steps have started and not ended, in order. */
  private readonly present: Turn[] = [];
  private readonly changed$ = new Subject<void>();
  /** The turns before this index are all over. */
  private firstOpen = 0;
  private hasLetGo = false;

  constructor(
    steps: readonly (readonly [end: HarnessEvent, Interval])[],
    private readonly pending: PendingWork,
  ) {
    // A resume that was stopped has repeated only the first steps. The rest follow as the run before it ended them.
    const sorted = steps.toSorted(([, a], [, b]) => b.run - a.run || a.endSeq - b.endSeq);
    sorted.forEach(([end, interval], index) =>
      this.byEnd.set(end, (this.turns[index] = { ...interval, index })),
    );
    const byStart = this.turns.toSorted((a, b) => a.run - b.run || a.startSeq - b.startSeq);
    for (const [at, turn] of byStart.entries()) {
      const next = byStart[at + 1];
      turn.hasLaterSibling = next?.run === turn.run && next.startSeq < turn.endSeq;
    }
    this.changed$.pipe(switchMap(() => this.nextTurn())).subscribe((turn) => this.begin(turn));
  }

  /** Subscribes to `repeat$` when it is the turn of the step that ended with this event. */
  inOrder<T>(end: HarnessEvent, repeat$: Observable<T>): Observable<T> {
    const turn = this.byEnd.get(end);
    return new Observable((subscriber) => {
      if (!turn || turn.isOver) return repeat$.subscribe(subscriber);
      const { present, changed$ } = this;
      present.splice(
        countWhile(present, ({ index }) => index < turn.index),
        0,
        turn,
      );
      subscriber.add(this.pending.begin().end);
      subscriber.add(() => {
        turn.isOver = true;
        present.splice(present.indexOf(turn), 1);
        changed$.next();
      });
      const isInstant = !turn.tookTime && !turn.hasLaterSibling;
      if (isInstant && present[0] === turn && !this.endedDuring(turn, turn.index - 1))
        repeat$.subscribe(subscriber);
      else turn.begin = AsyncResource.bind(() => void repeat$.subscribe(subscriber));
      return changed$.next();
    });
  }

  /** Emits once the steps that have started, also just after this, have ended. With none left to come, it emits at once. */
  whenIdle(): Observable<unknown> {
    if (this.turns.every(({ isOver }) => isOver)) return of(undefined);
    return this.changed$.pipe(
      startWith(undefined),
      debounce(() => waitOnAnyClock()),
      first(() => this.present.length === 0),
    );
  }

  /** Emits the first waiting turn, once the steps before it have ended or have been waited for long enough. */
  private nextTurn(): Observable<Turn> {
    const [turn] = this.present;
    if (!turn?.begin) return EMPTY;
    // The workflow's promises first take in the step that has just ended.
    return waitOnAnyClock().pipe(
      concatMap(() => {
        const missing = this.findMissing(turn);
        const earliest = missing.at(-1);
        if (!earliest) return of(turn);
        return waitOnAnyClock(this.hasLetGo ? SHORT_PATIENCE_MS : PATIENCE_MS + earliest.delay).pipe(
          tap(() => {
            this.hasLetGo = true;
            for (const other of missing) other.isOver = true;
          }),
          map(() => turn),
        );
      }),
    );
  }

  private begin(turn: Turn): void {
    const { begin } = turn;
    turn.begin = undefined;
    begin?.();
  }

  /** The turns that this one waits for and that are not over, the latest first. */
  private findMissing(turn: Turn): Turn[] {
    while (this.turns[this.firstOpen]?.isOver) this.firstOpen++;
    const found: Turn[] = [];
    for (let index = turn.index - 1; index >= this.firstOpen && this.endedDuring(turn, index); index--)
      found.push(this.turns[index] as Turn);
    return found.filter(({ isOver }) => !isOver);
  }

  /** Whether the turn at a lower index ended while this one ran. For a turn of an earlier run, all of them did. */
  private endedDuring({ run, startSeq }: Turn, index: number): boolean {
    const other = this.turns[index];
    return other !== undefined && (run !== this.turns[0]?.run || other.endSeq > startSeq);
  }
}
