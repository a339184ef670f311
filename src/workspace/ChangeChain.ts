import { Mutex } from 'async-mutex';
import { toError } from '../events/HarnessError';
import type { Snapshots } from '../git/Snapshots';

/** A step whose changes are being captured. */
export interface TrackedStep {
  /** The last snapshot before the step began. */
  readonly start: string;
  /** The patches that the step's runner reported itself. */
  readonly reported: string[];
}

/**
 * Splits the changes in one directory into a patch for each step. Each patch begins where the last one ended, so no two
 * hold the same change. If git fails, `warn` is called and the step continues.
 */
export class ChangeChain {
  /** Why the latest snapshot could not be taken. */
  failure?: Error;
  private snapshots?: Snapshots;
  private readonly running = new Set<TrackedStep>();
  /** A step was cancelled before it got its patch, so the next patch must include its edits. */
  private hasUnclaimedEdits = false;
  private readonly lock = new Mutex();

  constructor(
    private readonly dir: string,
    private readonly open: () => Promise<Snapshots>,
    private readonly warn: (message: string) => void,
    /** The snapshot at which the last patch ended. */
    private head = '',
  ) {}

  /** Calls `start` once the step may edit files, with no argument if nothing can be captured. */
  begin(isCancelled: () => boolean, start: (step?: TrackedStep) => void): void {
    void this.lock.runExclusive(async () => {
      if (isCancelled()) return;
      const ready = await this.attempt(async () => {
        this.snapshots ??= await this.open();
        // Changes made while no step ran belong to no step.
        if (this.running.size > 0 || this.hasUnclaimedEdits) return;
        // A change that git overlooks here only goes into the step's patch, so an unchanged snapshot needs no confirming.
        const quietSince = performance.now();
        const now = await this.snapshots.take({ isConfirmed: false });
        if (now !== this.head) this.head = await this.snapshots.take({ quietSince });
      });
      if (isCancelled()) return;
      if (!ready) return start();
      const step: TrackedStep = { start: this.head, reported: [] };
      this.running.add(step);
      this.hasUnclaimedEdits = false;
      start(step);
    });
  }

  /** Calls `deliver` with the patches of a step that has ended, before any later step gets its own. */
  finish(step: TrackedStep, deliver: (patches: string[]) => void): void {
    void this.lock.runExclusive(async () => {
      const { snapshots } = this;
      if (!snapshots || !this.running.has(step)) return;
      let [tree, patch] = [this.head, ''];
      await this.attempt(async () => {
        const now = await snapshots.take();
        [tree, patch] = [now, await snapshots.diff(this.head, now)];
      });
      for (const what of snapshots.omitted) this.warn(`Changes to ${what} are not captured.`);
      if (!this.running.delete(step)) return;
      this.head = tree;
      // The snapshots include what a runner reported, unless those changes never reached this directory.
      deliver(patch ? [patch] : tree === step.start ? step.reported : []);
    });
  }

  /** Leaves the edits of a cancelled step to the next patch. Does nothing once the step has its patch. */
  abandon(step: TrackedStep): void {
    if (this.running.delete(step)) this.hasUnclaimedEdits = true;
  }

  /** Waits for git, then removes the snapshots. */
  close(): Promise<void> {
    return this.lock.runExclusive(() => this.snapshots?.close());
  }

  private async attempt(work: () => Promise<void>): Promise<boolean> {
    try {
      await work();
      this.failure = undefined;
      return true;
    } catch (error) {
      this.failure = toError(error);
      this.warn(`File changes in ${this.dir} are not captured: ${this.failure.message.replace(/\.$/, '')}.`);
      return false;
    }
  }
}
