import { findPrerequisites } from '../tasks/findPrerequisites';
import { inDependencyOrder } from '../tasks/inDependencyOrder';
import type { Selection } from './CodingInput';
import type { BoardTask } from './TaskBoard';
import type { TaskTree } from './TaskTree';

/** What a run does about one leaf of the tree. */
export interface PlannedLeaf extends Pick<BoardTask, 'index' | 'plan'> {
  /** The leaves that it depends on. */
  needs: readonly number[];
}

/** What a resumed run knows already. */
interface Progress {
  hasBegun(index: number): boolean;
  isDone(index: number): boolean;
}

const NO_PROGRESS: Progress = { hasBegun: () => false, isDone: () => false };

/** Decides which open tasks agents are to do, and which wait for a person. The result is in the order of running. */
export function planTasks(tree: TaskTree, selection: Selection = {}, progress = NO_PROGRESS): PlannedLeaf[] {
  const { only, skip = [], limit = Infinity } = selection;
  const open = new Set(tree.select(only));
  const skipped = new Set(tree.matching(skip));
  const isForPerson = findWithheld(tree, 'manual', only);
  const isMarkedSkipped = findWithheld(tree, 'skipped', only);
  const prerequisites = findPrerequisites(tree.tasks);
  const waiting = new Set<number>();
  let taken = 0;

  const decide = (index: number, needs: readonly number[]): PlannedLeaf['plan'] => {
    const isDone = progress.isDone(index);
    if ((skipped.has(index) || isMarkedSkipped(index)) && !isDone) return 'skip';
    if (!open.has(index) || taken >= limit) return 'none';
    const mustWait = isForPerson(index) || needs.some((at) => waiting.has(at));
    return mustWait && !isDone && !progress.hasBegun(index) ? 'wait' : 'run';
  };

  const wanted = new Set([...tree.matching(), ...open]);
  const leaves = [...tree.tasks.keys()].filter((at) => wanted.has(at) && tree.subtasksOf(at).length === 0);
  return inDependencyOrder(leaves, prerequisites).map((index) => {
    const needs = prerequisites[index] ?? [];
    const plan = decide(index, needs);
    if (plan === 'wait') waiting.add(index);
    if (plan === 'run') taken++;
    return { index, needs, plan };
  });
}

/** The tasks that no agent gets for this reason. `only` overrides it by naming the task, or a parent that has it too. */
export function findWithheld(
  tree: TaskTree,
  reason: 'manual' | 'skipped',
  only: readonly string[] = [],
): (index: number, isSaid?: boolean) => boolean {
  const named = tree.named(only);
  return (index, isSaid = tree.at(index)[reason]) =>
    isSaid === true &&
    !named.has(index) &&
    !tree.ancestorsOf(index).some((at) => named.has(at) && tree.at(at)[reason]);
}
