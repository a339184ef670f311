import { changedFileNames } from '../git/splitPatch';
import type { Change } from '../git/trees';
import { awaited, fromBody, type Work } from '../scope/body';
import type { Scope, ScopeOptions } from '../scope/Scope';
import { scoped } from '../scope/scoped';
import { memo } from '../steps/Memo';
import { unlessReplaying } from '../steps/step';
import { hasLeftovers, recordLeftovers, stopIfCancelled } from './afterCancel';
import { type Conflict, mergeBack, undoMerge, type UndoPlan } from './mergeBack';
import { MergeChecks, mergeChecksKey, type Waiting } from './MergeChecks';
import { Project } from './Project';
import type { WorktreeOptions } from './WorktreeOptions';

/** Work that has ended in its worktree. */
export interface FinishedWork<T> {
  scope: Scope;
  result: T;
  patch: string;
  /** False if its merge is recorded, and only being repeated. */
  isLive: boolean;
  /** Its place among the merges that can be checked together. */
  waiting?: Waiting;
  /** Whether other work has been merged since this began. */
  hasMetOthers(): boolean;
  onOutsideConflict(conflict: Conflict): void;
  /** Is told of each merge before that is verified. */
  onMerge(merge: Change, isAmended: boolean): void;
}

/** Work with no `result` is to be done again. */
export type MergeOutcome<T> = { result: T } | Partial<Conflict>;

/** Merges work into the user's files, verifies that, and undoes it on a failure. Call it with the project's lock. */
export async function mergeWork<T>(
  work: FinishedWork<T>,
  options: WorktreeOptions<T>,
  quietSince: number,
): Promise<MergeOutcome<T>> {
  const { scope, result, patch, isLive, waiting } = work;
  const { shared } = options;
  if (isLive) await options.beforeMerge?.(quietSince);
  if (memo('merge').action !== 'reuse') stopIfCancelled(scope);
  const merged = await mergeBack(patch, quietSince);
  if ('conflicts' in merged) {
    await options.onConflict?.(patch);
    if (await memo('outside').run(() => !work.hasMetOthers())) work.onOutsideConflict(merged);
    else shared?.turns.noteConflict(merged.conflicts);
    return merged;
  }
  Project.current().merges++;
  if (isLive) shared?.turns.noteMerge(changedFileNames(patch));
  if (await wasUndoneByCancel()) return undoMerge(merged, true).then(() => ({}));
  for (let merge: Change | undefined = merged; merge; merge = await options.onMerged?.(merge)) {
    work.onMerge(merge, merge.to !== merged.to);
    const checks = shared && waiting && new MergeChecks(waiting, shared, options);
    await verifyOrUndo(scope, merge, result, options, checks).finally(() => checks?.close());
  }
  return { result };
}

/** Whether that happened in a run that this one resumes. The memo lets a replay of this run go the same way. */
function wasUndoneByCancel(): Promise<true | undefined> {
  const find = (): true | undefined => memo<UndoPlan>('undo').recorded?.byCancel;
  return memo<true | undefined>('merge missing', 'since a cancel').run(() => unlessReplaying(find));
}

async function verifyOrUndo<T>(
  scope: Scope,
  merge: Change,
  result: T,
  options: WorktreeOptions<T>,
  checks?: MergeChecks,
): Promise<void> {
  const undo = memo<UndoPlan>('undo');
  const verify = (inner: Scope): unknown => {
    inner.set(mergeChecksKey, checks);
    return options.verify?.(result);
  };
  try {
    await scope.enter(() => group({}, verify));
    await options.confirm?.(merge);
    stopIfCancelled(scope);
  } catch (error) {
    if (hasLeftovers(scope)) {
      // A replay can send the cancel too early, for a merge that the recorded run went on to accept.
      if (undo.action === 'refuse' || (undo.action === 'perform' && options.wasAccepted?.())) return;
      await recordLeftovers();
      await undoMerge(merge, true);
    } else if (!scope.closed) await undoMerge(merge);
    // When the run is stopping, the merge stays for a resumed run to verify.
    throw error;
  }
}

/** Runs `body` in a scope of its own, which has no events. */
export function group<T>(options: Omit<ScopeOptions, 'kind'>, body: (scope: Scope) => Work<T>): Promise<T> {
  return awaited(
    scoped(undefined, { kind: 'group', ...options }, { work: (scope) => fromBody(body, scope) }),
  );
}
