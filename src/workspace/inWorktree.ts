import { mkdtempSync, rmSync } from 'node:fs';
import { lastValueFrom, noop } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import { tempPrefix } from '../process/paths';
import type { Work } from '../scope/body';
import { requireScope } from '../scope/findScope';
import { status } from '../scope/publish';
import type { Scope, ScopeOptions } from '../scope/Scope';
import { enclosingWorktreeKey } from '../steps/files';
import { memo } from '../steps/Memo';
import { unlessReplaying } from '../steps/step';
import { despiteCancel, inCancelledScope, isCancelled } from './afterCancel';
import type { Conflict } from './mergeBack';
import type { MergeQueue, Waiting } from './MergeChecks';
import { type FinishedWork, group, type MergeOutcome, mergeWork } from './mergeWork';
import { Project } from './Project';
import { saveChanges } from './savePatch';
import type { WorktreeOptions } from './WorktreeOptions';
import { prepareWorktree, removeWorktree } from './WorktreePool';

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
      const run = (): Promise<MergeOutcome<T>> => runAndMerge(scope, work, options, onOutsideConflict);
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
): Promise<MergeOutcome<T>> {
  const project = Project.current();
  const { merges } = project;
  const { shared } = options;
  const takeBase = (quietSince?: number): Promise<string> =>
    memo<string>('base').run(() => project.take({ quietSince }));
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

    const work: FinishedWork<T> = {
      scope,
      result,
      patch,
      waiting,
      isLive: worktree !== undefined,
      hasMetOthers: () => project.merges !== merges,
      onOutsideConflict,
      onMerge({ from, to }, isAmended) {
        // With no worktree, as in a resume, the merge holds the only copy of the changes. So does an amended one.
        if (!changes || isAmended)
          changes = unlessReplaying(() => async () => (await project.open()).snapshots.diff(from, to));
      },
    };
    return await withProjectLock(scope, 0, (quietSince) =>
      mergeWork(work, options, quietSince).finally(() => (project.mergedAt = performance.now())),
    );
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

/** Between the merges of a batch, the files are as no check has seen them. */
function isBatchUnderway(queue?: MergeQueue): boolean {
  return [...(queue?.waiting ?? [])].some(({ checked }) => checked);
}

/** Locks the user's files for the worktree in `scope`. Work that waited together with no merge between shares a snapshot. */
async function withProjectLock<T>(
  scope: Scope,
  priority: number,
  work: (quietSince: number) => Promise<T>,
): Promise<T> {
  const [project, askedAt] = [Project.current(), performance.now()];
  // A worktree inside another must not wait for that one's merge.
  if (!scope.get(enclosingWorktreeKey)) await project.recordedMerges.waitForTurn(scope);
  return project.lock.runExclusive(() => work(Math.max(askedAt, project.mergedAt)), priority);
}
