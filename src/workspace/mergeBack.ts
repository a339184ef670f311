import { setImmediate } from 'node:timers/promises';
import { codeOf, HarnessError, toError } from '../events/HarnessError';
import { applyPatch } from '../git/applyPatch';
import { createdBy, filesIn, sharedWith } from '../git/splitPatch';
import type { Change } from '../git/trees';
import { status } from '../scope/publish';
import { memo } from '../steps/Memo';
import { whenLive } from '../steps/step';
import { emptiedSnapshotError, isEmptyTree } from './emptiedSnapshots';
import { keepPatch } from './keepPatch';
import { Project } from './Project';

/** The files in which a task's changes and the present ones collide. */
export interface Conflict {
  conflicts: string[];
}

/**
 * Takes a turn with the user's files, for a step that is remembered under `name`. A killed run can
 * have left a merge half done, so a step that is new first lets all the recorded ones ask for theirs.
 */
export async function inTurn<T>(name: 'base' | 'merge', work: () => Promise<T>): Promise<T> {
  if (memo(name).earlier === undefined) await setImmediate();
  // A task that waits to start would otherwise sit idle through every merge, and its checks.
  return Project.current().turns.runExclusive(work, name === 'base' ? 1 : 0);
}

/** Merges a patch into the user's files, wholly or not at all. The outcome is recorded before any file changes. */
export async function mergeBack(patch: string): Promise<Change | Conflict> {
  const planning = memo<Change | Conflict>('merge');
  const isResumed = whenLive(() => planning.action === 'reuse');
  const plan = await planning.run(async () => {
    const project = Project.current();
    const from = await project.take();
    const merged = await (await project.open()).snapshots.merge(from, patch);
    return typeof merged === 'string' ? { from, to: await project.keep(merged) } : merged;
  });
  if ('conflicts' in plan) return plan;
  if (isResumed && isEmptyTree(plan.to) && plan.from !== plan.to) throw emptiedSnapshotError();
  // Applying fails if the files have changed since the plan, as they can between a crash and its resume.
  return (await move('merged', plan)) ? plan : { conflicts: [] };
}

/** Takes a merge out of the user's files, which a check or the user may have changed since. */
export async function undoMerge(merge: Change): Promise<void> {
  for (let isUndone = false; !isUndone;) {
    const { kept, ...plan } = await memo<Change & { kept?: string }>('undo').run(() => planUndo(merge));
    if (kept) status(kept, { importance: 'critical' });
    isUndone = await move('unmerged', plan);
  }
}

async function planUndo(merge: Change): Promise<Change & { kept?: string }> {
  const project = Project.current();
  const { snapshots } = await project.open();
  // A resumed run does not know yet of the ignored files that the merge brought.
  await snapshots.follow(createdBy(await snapshots.diff(merge.from, merge.to)));
  const from = await project.take();
  const reverse = await snapshots.diff(merge.to, merge.from);
  const to = await snapshots.merge(from, reverse);
  if (typeof to === 'string') return { from, to: await project.keep(to) };

  // The merged lines were rewritten, as by a formatter. Those files go back whole.
  const later = sharedWith(reverse, await snapshots.diff(merge.to, from));
  const whole = await snapshots.merge(from, sharedWith(reverse, await snapshots.diff(from, merge.from)));
  if (typeof whole !== 'string') throw cannotMove(`${whole.conflicts.join(', ')} is in the way`);
  const kept = `Later edits to ${filesIn(later).join(', ')} were undone with a merge, and are kept in ${keepPatch(later)}`;
  return { from, to: await project.keep(whole), kept };
}

// A file that has its result is left alone, so a crash before the record does no harm.
function move(name: 'merged' | 'unmerged', { from, to }: Change): Promise<boolean> {
  return memo<boolean>(name).run(async (attachPatch) => {
    const { repository, folder, snapshots } = await Project.current().open();
    const patch = await snapshots.diff(from, to);
    try {
      await applyPatch(repository.top, patch);
    } catch (error) {
      if (codeOf(error) !== 'PATCH_FAILED') throw error;
      if ((await snapshots.take()) !== from) return false;
      throw cannotMove(toError(toError(error).cause ?? error).message, error);
    }
    await snapshots.follow(createdBy(patch));
    attachPatch(folder ? await snapshots.diff(from, to, folder) : patch);
    return true;
  });
}

function cannotMove(why: string, cause?: unknown): HarnessError {
  const message = `A merge cannot change your files: ${why}. Put that right, then resume.`;
  return new HarnessError('PATCH_FAILED', message, { cause });
}
