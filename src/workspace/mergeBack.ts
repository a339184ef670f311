import { setImmediate } from 'node:timers/promises';
import { codeOf } from '../events/HarnessError';
import { recall, remember, rememberWithPatch } from '../runners/remember';
import { applyPatch } from './applyPatch';
import { Project } from './Project';

/** Two snapshots of the user's files. */
export interface Change {
  from: string;
  to: string;
}

/** The files in which a task's changes and the present ones collide. */
export interface Conflict {
  conflicts: string[];
}

/**
 * Takes a turn with the user's files, for a step that is remembered under `name`. A killed run can
 * have left a merge half done, so a step that is new first lets all the recorded ones ask for theirs.
 */
export async function inTurn<T>(name: string, work: () => Promise<T>): Promise<T> {
  if (recall(name) === undefined) await setImmediate();
  return Project.current().turns.take(work);
}

/** Merges a patch into the user's files, wholly or not at all. The outcome is recorded before any file changes. */
export async function mergeBack(patch: string): Promise<Change | Conflict> {
  const plan = await remember('merge', async (): Promise<Change | Conflict> => {
    const { snapshots } = await Project.current().open();
    const from = await snapshots.take();
    const merged = await snapshots.merge(from, patch);
    return typeof merged === 'string' ? { from, to: merged } : merged;
  });
  if ('conflicts' in plan) return plan;
  // Applying fails if the files have changed since the plan, as they can between a crash and its resume.
  return (await move('merged', plan, true)) ? plan : { conflicts: [] };
}

export async function undoMerge({ from, to }: Change): Promise<void> {
  await move('unmerged', { from: to, to: from }, false);
}

// A file that has its result is left alone, so a crash before the record does no harm.
async function move(name: string, { from, to }: Change, mayMisfit: boolean): Promise<boolean> {
  const { value } = await rememberWithPatch(name, async () => {
    const { repository, folder, snapshots } = await Project.current().open();
    const patch = await snapshots.diff(from, to);
    try {
      await applyPatch(repository.top, patch);
    } catch (error) {
      if (mayMisfit && codeOf(error) === 'PATCH_FAILED' && (await snapshots.take()) !== from)
        return { value: false };
      throw error;
    }
    return { value: true, patch: folder ? await snapshots.diff(from, to, folder) : patch };
  });
  return value as boolean;
}
