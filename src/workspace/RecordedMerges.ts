import { BehaviorSubject, filter, firstValueFrom, switchMap } from 'rxjs';
import { waitOnAnyClock } from '../operators/waitOnAnyClock';
import type { Scope } from '../scope/Scope';
import { sourceRecordingKey } from '../steps/Recording';
import { peekStepId } from '../steps/stepIds';

/** More than any run has events. */
const EVENTS_PER_RUN = 2 ** 40;

/**
 * Lets the merges that a run repeats take the project's lock in their recorded order, and before any new work does.
 * Otherwise one could hold the lock while its check waits for a check that was recorded earlier, and needs the lock.
 * And a killed run may have left its last merge half done.
 */
export class RecordedMerges {
  /** The place of each worktree whose merge is recorded, and has not been repeated to its end. */
  private readonly places = new Map<Scope, number>();
  private readonly changed$ = new BehaviorSubject<void>(undefined);

  /** Notes a worktree that is starting, if its merge is recorded. */
  add(worktree: Scope): void {
    const recording = worktree.run.get(sourceRecordingKey);
    const merge = recording?.findResult(peekStepId(worktree, 'merge'));
    if (!recording || !merge) return;
    // A resume that was stopped has repeated only the first merges, so the latest run's come first.
    const run = recording.resumedRunIds.indexOf(merge.metadata.runId);
    this.places.set(worktree, merge.seq - run * EVENTS_PER_RUN);
  }

  delete(worktree: Scope): void {
    if (this.places.delete(worktree)) this.changed$.next();
  }

  /** Resolves once no recorded merge is due before this worktree's. */
  async waitForTurn(worktree: Scope): Promise<void> {
    const own = this.places.get(worktree) ?? Infinity;
    await firstValueFrom(
      this.changed$.pipe(
        // The workflow's promises first start the worktrees that follow.
        switchMap(() => waitOnAnyClock()),
        filter(() => [...this.places.values()].every((place) => place >= own)),
      ),
    );
  }
}
