import { posix } from 'node:path';
import { BehaviorSubject, filter, firstValueFrom, fromEvent, merge } from 'rxjs';
import { status } from '../scope/publish';
import type { Scope } from '../scope/Scope';

/** After this many merges with no conflict, more work runs at once even if it changes files that have had conflicts. */
const MERGES_BEFORE_RETRY = 16;

/** Files to which tasks only add lines, in any order. */
const LIST_OF_LINES =
  /^((change[-_]?log|changes|history|news|release[-_]?notes|authors|contributors|progress)(\.(md|markdown|txt|rst|adoc|log))?|\.gitignore)$/i;

/** One try at some work, from its start in a worktree to its merge. */
export interface Turn {
  /** The files in which its last try conflicted. */
  readonly conflicts: readonly string[];
  /** It has conflicted more than once, and so runs while nothing else does. */
  readonly isAlone: boolean;
}

/** Learns from conflicts which work may run at the same time, since each conflict costs the work's calls again. */
export class Turns {
  private limit = Infinity;
  private cleanMerges = 0;
  private readonly contested = new Set<string>();
  private readonly running = new Set<Turn>();
  private readonly waiting = new Set<Turn>();
  private readonly changed$ = new BehaviorSubject<void>(undefined);

  /** Runs `work` once it is due. Work that `hasBegun` in a recorded run waits for nothing. */
  async take<T>(scope: Scope, turn: Turn, hasBegun: boolean, work: () => Promise<T>): Promise<T> {
    try {
      if (hasBegun) this.running.add(turn);
      else await this.wait(scope, turn);
      return await work();
    } finally {
      this.waiting.delete(turn);
      this.running.delete(turn);
      this.startDue();
    }
  }

  /** Halves how much runs at once. */
  noteConflict(files: readonly string[]): void {
    this.limit = Math.max(1, Math.floor(Math.min(this.limit, this.running.size) / 2));
    this.cleanMerges = 0;
    for (const file of files) {
      if (!this.contested.has(file) && LIST_OF_LINES.test(posix.basename(file))) suggestUnion(file);
      this.contested.add(file);
    }
  }

  /** Doubles how much runs at once, unless the work may have avoided a conflict only by taking turns. */
  noteMerge(files: readonly string[]): void {
    const isRetryDue = ++this.cleanMerges % MERGES_BEFORE_RETRY === 0;
    if (isRetryDue || !files.some((file) => this.contested.has(file))) this.limit *= 2;
  }

  private async wait({ signal }: Scope, turn: Turn): Promise<void> {
    signal.throwIfAborted();
    this.waiting.add(turn);
    this.startDue();
    if (this.running.has(turn)) return;
    status('It waits for its turn, to avoid more conflicts.');
    const started$ = this.changed$.pipe(filter(() => this.running.has(turn)));
    await firstValueFrom(merge(started$, fromEvent(signal, 'abort')));
    signal.throwIfAborted();
  }

  private startDue(): void {
    for (const turn of this.waiting) {
      const running = [...this.running];
      const isAnyAlone = turn.isAlone || running.some(({ isAlone }) => isAlone);
      if (running.length >= (isAnyAlone ? 1 : this.limit)) break;
      if (running.some(({ conflicts }) => conflicts.some((file) => turn.conflicts.includes(file)))) continue;
      this.waiting.delete(turn);
      this.running.add(turn);
    }
    this.changed$.next();
  }
}

function suggestUnion(file: string): void {
  const message = `Tasks conflict in ${file}. If they only add lines to it, put "${posix.basename(file)} merge=union" in .gitattributes, and they need not take turns.`;
  status(message, { importance: 'critical' });
}
