import type { Change } from '../git/trees';
import type { MergeQueue } from './MergeChecks';
import type { Turns } from './Turns';
import type { WorktreeSettings } from './WorktreeSettings';

export interface WorktreeOptions<T> extends WorktreeSettings {
  /** Runs on the merged files, while no other merge does. If it throws, the merge is undone. */
  verify?: (result: T) => unknown;
  /** Runs just before the merge, while no other merge does. If it throws, nothing is merged. @internal */
  beforeMerge?: (quietSince: number) => unknown;
  /** Runs after `verify`, and like it can undo the merge. @internal */
  confirm?: (change: Change) => unknown;
  /** Runs after `confirm`, still before any other merge. A merge that it returns goes back to `verify`. @internal */
  onMerged?: (change: Change) => Promise<Change | undefined>;
  /** Whether work that failed with this error will be taken up again, so that the summary need not name its patch. @internal */
  isTakenUp?: (error: unknown) => boolean;
  /** Gets the path of the patch that keeps the changes of failed work. @internal */
  onSaved?: (path?: string) => void;
  /** The run that this one resumes has accepted the merge, so a cancel must not undo it. @internal */
  wasAccepted?: () => boolean;
  /** Work that shares this reuses worktrees, takes turns after conflicts, and is checked in batches. @internal */
  shared?: SharedWorktrees;
  /** Gets the patch that conflicted, unless the conflict is only being repeated. @internal */
  onConflict?: (patch: string) => unknown;
  /** Gives the option of that name for the snapshot of the finished work. @internal */
  quietSince?: () => number | undefined;
}

/** @internal */
export interface SharedWorktrees extends MergeQueue {
  readonly turns: Turns;
}
