import { Mutex } from 'async-mutex';
import { toError } from '../events/HarnessError';
import type { Snapshots } from '../git/Snapshots';

/** One call's place in a chain. */
export interface Link {
  /** The last snapshot before the call began. */
  readonly start: string;
  /** What the call's runner reported by itself. */
  readonly reported: string[];
}

/**
 * The snapshots of one directory. Each patch begins where the last one ended, so no two hold the same
 * change. A failure of git is told to `say`, and the call goes on.
 */
export class ChangeChain {
  /** Why the latest snapshot could not be taken. */
  failure?: Error;
  private snapshots?: Snapshots;
  private head = '';
  private readonly running = new Set<Link>();
  /** A call left without its patch, and the next one must take over its edits. */
  private owed = false;
  private readonly turns = new Mutex();

  constructor(
    private readonly dir: string,
    private readonly open: () => Promise<Snapshots>,
    private readonly say: (message: string) => void,
  ) {}

  /** Calls `start` once the agent may edit, with no link if nothing can be captured. */
  join(isCancelled: () => boolean, start: (link?: Link) => void): void {
    void this.turns.runExclusive(async () => {
      if (isCancelled()) return;
      const ready = await this.attempt(async () => {
        this.snapshots ??= await this.open();
        // What changed while no call ran belongs to no call.
        if (this.running.size === 0 && !this.owed) this.head = await this.snapshots.take();
      });
      if (isCancelled()) return;
      if (!ready) return start();
      const link: Link = { start: this.head, reported: [] };
      this.running.add(link);
      this.owed = false;
      start(link);
    });
  }

  /** Calls `deliver` with the patches of a call that has ended, before any later call gets its own. */
  finish(link: Link, deliver: (patches: string[]) => void): void {
    void this.turns.runExclusive(async () => {
      const { snapshots } = this;
      if (!snapshots || !this.running.has(link)) return;
      let [tree, patch] = [this.head, ''];
      await this.attempt(async () => {
        const now = await snapshots.take();
        [tree, patch] = [now, await snapshots.diff(this.head, now)];
      });
      for (const what of snapshots.omitted) this.say(`Changes to ${what} are not captured.`);
      if (!this.running.delete(link)) return;
      this.head = tree;
      // What a runner reported is in the chain too, unless it never reached this directory.
      deliver(patch ? [patch] : tree === link.start ? link.reported : []);
    });
  }

  /** Hands the edits of a call that can no longer emit to the next one. After its patch, does nothing. */
  leave(link: Link): void {
    if (this.running.delete(link)) this.owed = true;
  }

  /** Waits for git, then removes the snapshots. */
  close(): Promise<void> {
    return this.turns.runExclusive(() => this.snapshots?.close());
  }

  private async attempt(work: () => Promise<void>): Promise<boolean> {
    try {
      await work();
      this.failure = undefined;
      return true;
    } catch (error) {
      this.failure = toError(error);
      this.say(`File changes in ${this.dir} are not captured: ${this.failure.message.replace(/\.$/, '')}.`);
      return false;
    }
  }
}
