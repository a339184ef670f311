import { noop } from 'rxjs';
import { codeOf, HarnessError, toError } from '../events/HarnessError';
import { changedFileNames, createdPaths, limitToFilesOf } from '../git/splitPatch';
import { type Change, changesBetween, editTree } from '../git/trees';
import { status } from '../scope/publish';
import { memo } from '../steps/Memo';
import { unlessReplaying } from '../steps/step';
import { assertMergeNotEmptied } from './emptiedSnapshots';
import { Project } from './Project';
import { savePatch } from './savePatch';

/** The files in which a task's changes conflict with the user's current files. */
export interface Conflict {
  conflicts: string[];
}

/** `kept` is a message that says where the undo has saved the later edits that it overwrites. */
export type UndoPlan = Change & { kept?: string; byCancel?: true };

/** Merges a patch into the user's files, wholly or not at all. The outcome is recorded before any file changes. */
export async function mergeBack(patch: string, quietSince?: number): Promise<Change | Conflict> {
  const planning = memo<Change | Conflict>('merge');
  const isResumed = unlessReplaying(() => planning.action === 'reuse');
  const plan = await planning.run(() => planMerge(patch, quietSince));
  if ('conflicts' in plan) return plan;
  if (isResumed) assertMergeNotEmptied(plan);
  // Applying fails if the files have changed since the plan, as they can between a crash and its resume.
  return (await applyPlan('merged', plan)) ? plan : { conflicts: [] };
}

/** What merging a patch would make of the user's files. It changes and records nothing. */
export async function planMerge(patch: string, quietSince?: number): Promise<Change | Conflict> {
  const project = Project.current();
  const from = await project.take({ quietSince });
  const merged = await (await project.open()).snapshots.merge(from, patch);
  return typeof merged === 'string' ? { from, to: await project.keep(merged) } : merged;
}

/** Extends a merge by what has changed in its files since, as when a pre-commit hook formats them. */
export function amendMerge({ from, to }: Change): Promise<Change> {
  return memo<Change>('amended').run(async () => {
    const project = Project.current();
    const { git } = (await project.open()).snapshots;
    const merged = new Set((await changesBetween(git.runWithoutIndex, from, to)).map(({ path }) => path));
    const since = await changesBetween(git.runWithoutIndex, to, await project.take());
    const edits = since.filter(({ path }) => merged.has(path));
    return { from, to: await project.keep(await editTree(git, to, edits)) };
  });
}

/** Takes a merge out of the user's files, which a check or the user may have changed since. */
export async function undoMerge(merge: Change, byCancel?: true): Promise<void> {
  for (let isUndone = false; !isUndone;) {
    const { kept, ...plan } = await memo<UndoPlan>('undo').run(async () => ({
      ...(await planUndo(merge)),
      ...(byCancel && { byCancel }),
    }));
    if (kept) status(kept, { importance: 'critical' });
    isUndone = await applyPlan('unmerged', plan);
  }
}

async function planUndo(merge: Change): Promise<UndoPlan> {
  const project = Project.current();
  const { snapshots } = await project.open();
  // A resumed run does not yet follow the ignored files that the merge added.
  await snapshots.follow(createdPaths(await snapshots.diff(merge.from, merge.to)));
  const from = await project.take();
  const reverse = await snapshots.diff(merge.to, merge.from);
  const to = await snapshots.merge(from, reverse);
  if (typeof to === 'string') return { from, to: await project.keep(to) };

  // The merged lines were rewritten, as by a formatter, so those files are reverted whole.
  const later = limitToFilesOf(reverse, await snapshots.diff(merge.to, from));
  const whole = await snapshots.merge(from, limitToFilesOf(reverse, await snapshots.diff(from, merge.from)));
  if (typeof whole !== 'string') throw cannotApplyError(`${whole.conflicts.join(', ')} is in the way`);
  const kept = `Later edits to ${changedFileNames(later).join(', ')} were undone with a merge, and are kept in ${savePatch(later)}`;
  return { from, to: await project.keep(whole), kept };
}

function applyPlan(name: 'merged' | 'unmerged', plan: Change): Promise<boolean> {
  return memo<boolean>(name).run((attachPatch) => applyChange(plan, attachPatch));
}

/** Returns false if the user's files have changed since `from`. Safe to repeat after a crash, as `applyPatch` is. */
export async function applyChange(
  { from, to }: Change,
  attachPatch: (patch: string) => void = noop,
): Promise<boolean> {
  const { folder, snapshots } = await Project.current().open();
  const patch = await snapshots.diff(from, to);
  try {
    await snapshots.apply(patch);
  } catch (error) {
    if (codeOf(error) !== 'PATCH_FAILED') throw error;
    if ((await snapshots.take()) !== from) return false;
    throw cannotApplyError(toError(toError(error).cause ?? error).message, error);
  }
  attachPatch(folder ? await snapshots.diff(from, to, folder) : patch);
  return true;
}

function cannotApplyError(why: string, cause?: unknown): HarnessError {
  const message = `A merge cannot change your files: ${why}. Put that right, then resume.`;
  return new HarnessError('PATCH_FAILED', message, { cause });
}
