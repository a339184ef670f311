import { mkdtempSync, rmSync } from 'node:fs';
import { lastValueFrom, noop } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import { changedFileNames } from '../git/splitPatch';
import type { Change } from '../git/trees';
import { tempPrefix } from '../process/paths';
import { awaited, fromBody, type Work } from '../scope/body';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import type { Scope, ScopeOptions } from '../scope/Scope';
import { scoped } from '../scope/scoped';
import { enclosingWorktreeKey } from '../steps/files';
import { memo } from '../steps/Memo';
import { unlessReplaying } from '../steps/step';
import {
  despiteCancel,
  hasLeftovers,
  inCancelledScope,
  isCancelled,
  recordLeftovers,
  stopIfCancelled,
} from './afterCancel';
import { type Conflict, mergeBack, undoMerge, type UndoPlan } from './mergeBack';
import { MergeChecks, mergeChecksKey, type MergeQueue, type Waiting } from './MergeChecks';
import { Project } from './Project';
import { saveChanges } from './savePatch';
import type { Turns } from './Turns';
import type { WorktreeSettings } from './Worktree';
import { prepareWorktree, removeWorktree } from './WorktreePool';

export interface WorktreeOptions<T> extends WorktreeSettings {
  /** Runs on the merged files, while no other merge does. If it throws, the merge is undone. */
  verify?: (result: T) => unknown;
  /** Runs just before the merge, while no other merge does. If it throws, nothing is merged. @internal */
  beforeMerge?: () => unknown;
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

/** What the body of `inWorktree` is given. */
export interface WorktreeContext {
  cwd: string;
  signal: AbortSignal;
  /** When it is being redone: the files in which its last changes collided with others. */
  conflicts?: string[];
}

/** Conflicts with edits from outside the run may never end, and each one costs a task's work. */
const MAX_OUTSIDE_CONFLICTS = 3;

/** The group's name is part of the ids of the steps in it, and so is stored format. */
const WORKTREE: ScopeOptions = { kind: 'group', name: 'worktree' };

type Body<T> = (context: WorktreeContext) => Work<T>;

/** Runs `body` in a worktree and merges its changes back. After a conflict, starts over in a new worktree. */
export async function inWorktree<T>(body: Body<T>, options: WorktreeOptions<T> = {}): Promise<T> {
  let count = 0;
  const onOutsideConflict = ({ conflicts }: Conflict): void => {
    if (++count < MAX_OUTSIDE_CONFLICTS) return;
    throw new HarnessError(
      'TASK_FAILED',
      `Its changes conflicted ${count} times with edits from outside the run, in ${conflicts.join(', ') || 'the files'}. Stop what writes there, or have git ignore it, and resume.`,
    );
  };

  for (let conflicts: string[] | undefined, tries = 1; ; tries++) {
    let finished: Promise<unknown> | undefined;
    const outcome = await group(WORKTREE, (scope) => {
      const work: Body<T> = (context) => body({ ...context, conflicts });
      const run = (): ReturnType<typeof runAndMerge<T>> =>
        runAndMerge(scope, work, options, onOutsideConflict);
      const turn = { conflicts: conflicts ?? [], isAlone: tries > 2 };
      const merging = despiteCancel(
        () => options.shared?.turns.take(scope, turn, memo('base').action !== 'perform', run) ?? run(),
      );
      // A cancelled body is waited for only briefly, so make the run wait until the worktree is removed.
      scope.hold((finished = merging));
      return merging;
    }).catch(async (error: unknown) => {
      // The run goes on, so the caller must be able to wait until the files are in order.
      if (isCancelled(requireScope())) await finished;
      throw error;
    });
    if ('result' in outcome) return outcome.result;
    conflicts = outcome.conflicts;
    status(
      conflicts
        ? `Its changes conflict with others in ${conflicts.join(', ') || 'the files'}, so it is redone on the merged files.`
        : 'Its merge was undone when it was cancelled, so it is redone.',
    );
  }
}

/** For a task that is cancelled as it is resumed. A merge that it has not reached yet may be in the files, unverified. */
export async function settleRecordedMerges(reason: Error, options: WorktreeOptions<unknown>): Promise<void> {
  const settle = async (scope: Scope): Promise<boolean> => {
    if (memo('base').recorded === undefined) return false;
    if (memo('merge').recorded === undefined) return true;
    await runAndMerge(scope, noop, options, noop).catch((error: unknown) => {
      if (error !== reason) throw error;
    });
    return true;
  };
  while (await inCancelledScope(WORKTREE, reason, (scope) => despiteCancel(() => settle(scope))));
}

/** A `cancel` command stops only what is started in `scope`: the setup, the body and `verify`. */
async function runAndMerge<T>(
  scope: Scope,
  body: Body<T>,
  options: WorktreeOptions<T>,
  onOutsideConflict: (conflict: Conflict) => void,
): Promise<{ result: T } | Partial<Conflict>> {
  const project = Project.current();
  const { merges } = project;
  const { shared } = options;
  const takeBase = (): Promise<string> => memo<string>('base').run(() => project.take());
  // Work that is starting goes first, or it would sit idle through every merge and its checks.
  const base = await (memo('base').recorded === undefined
    ? withProjectLock(scope, isBatchUnderway(shared) ? 0 : 1, takeBase)
    : takeBase());

  // If the merge is already recorded, the body only repeats its events, and needs no files.
  const worktree =
    memo('merge').action === 'perform'
      ? await (shared?.pool.take(scope, base, options) ?? prepareWorktree(scope, undefined, base, options))
      : undefined;
  let isGivenBack = false;
  let waiting: Waiting | undefined;
  const cwd = worktree?.cwd ?? mkdtempSync(`${tempPrefix()}worktree-`);
  let changes = worktree && (() => worktree.changes().catch(() => worktree.changesWithoutIndex()));
  project.recordedMerges.add(scope);
  try {
    const runBody = (inner: Scope): Work<T> => {
      inner.set(enclosingWorktreeKey, worktree ?? { hasFiles: false });
      return body({ cwd, signal: inner.signal });
    };
    const result = await scope
      .enter(() => group({ cwd }, runBody))
      .catch((error: unknown) => {
        // A recorded merge may be in the files already, and must be settled. `verify` will not run.
        if (isCancelled(scope) && memo('merge').action === 'reuse') return undefined as T;
        throw error;
      });
    const patch = (await worktree?.changes('', { quietSince: options.quietSince?.() })) ?? '';
    await worktree?.assertMergeable(patch);
    if (worktree && shared) {
      [changes, isGivenBack] = [async () => patch, true];
      waiting = { scope, patch, passes: worktree.passes };
      shared.waiting.add(waiting);
      await shared.pool.giveBack(worktree);
    }

    return await withProjectLock(scope, 0, async () => {
      const quietSince = performance.now();
      if (worktree) await options.beforeMerge?.();
      if (memo('merge').action !== 'reuse') stopIfCancelled(scope);
      const merged = await mergeBack(patch, quietSince);
      if ('conflicts' in merged) {
        await options.onConflict?.(patch);
        // If no other task has merged since this one began, the conflict comes from outside the run.
        if (await memo('outside').run(() => project.merges === merges)) onOutsideConflict(merged);
        else shared?.turns.noteConflict(merged.conflicts);
        return merged;
      }
      project.merges++;
      if (patch) shared?.turns.noteMerge(changedFileNames(patch));
      if (await wasUndoneByCancel()) return undoMerge(merged, true).then(() => ({}));
      for (let merge: Change | undefined = merged; merge; merge = await options.onMerged?.(merge)) {
        const { from, to } = merge;
        // With no worktree, as in a resume, the merge holds the only copy of the changes. So does an amended one.
        if (!changes || to !== merged.to)
          changes = unlessReplaying(() => async () => (await project.open()).snapshots.diff(from, to));
        const checks = shared && waiting && new MergeChecks(waiting, shared, options);
        await verifyOrUndo(scope, merge, result, options, checks).finally(() => checks?.close());
      }
      return { result };
    });
  } catch (error) {
    if (isCancelled(scope)) await lastValueFrom(scope.run.stoppedProgramsGone$());
    if (changes && (isCancelled(scope) || !scope.closed)) {
      const path = await saveChanges(changes, { isInSummary: !options.isTakenUp?.(error) });
      options.onSaved?.(path);
    }
    throw error;
  } finally {
    project.recordedMerges.delete(scope);
    if (waiting) shared?.waiting.delete(waiting);
    if (!worktree) rmSync(cwd, { recursive: true, force: true });
    else if (!isGivenBack) await removeWorktree(scope, worktree);
  }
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

function group<T>(options: Omit<ScopeOptions, 'kind'>, body: (scope: Scope) => Work<T>): Promise<T> {
  return awaited(
    scoped(undefined, { kind: 'group', ...options }, { work: (scope) => fromBody(body, scope) }),
  );
}

/** Between the merges of a batch, the files are as no check has seen them. */
function isBatchUnderway(queue?: MergeQueue): boolean {
  return [...(queue?.waiting ?? [])].some(({ checked }) => checked);
}

/** Locks the user's files for the worktree in `scope`. */
async function withProjectLock<T>(scope: Scope, priority: number, work: () => Promise<T>): Promise<T> {
  const { recordedMerges, lock } = Project.current();
  // A worktree inside another must not wait for that one's merge.
  if (!scope.get(enclosingWorktreeKey)) await recordedMerges.waitForTurn(scope);
  return lock.runExclusive(work, priority);
}
