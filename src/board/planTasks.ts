import { findPrerequisites } from '../tasks/findPrerequisites';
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
  const isForPerson = findPeoplesTasks(tree, only);
  const prerequisites = findPrerequisites(tree.tasks);
  const waiting = new Set<number>();
  let taken = 0;

  const decide = (index: number, needs: readonly number[]): PlannedLeaf['plan'] => {
    const isDone = progress.isDone(index);
    if (skipped.has(index) && !isDone) return 'skip';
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

/** `only` hands a person's task to the agent by naming it, or a parent that is a person's too. */
export function findPeoplesTasks(
  tree: TaskTree,
  only: readonly string[] = [],
): (index: number, manual?: boolean) => boolean {
  const named = tree.named(only);
  return (index, manual = tree.at(index).manual) =>
    manual === true &&
    !named.has(index) &&
    !tree.ancestorsOf(index).some((at) => named.has(at) && tree.at(at).manual);
}

/** Keeps the file's order, but moves a task ahead of an earlier one that needs it. It uses no recursion, as chains can be long. */
function inDependencyOrder(leaves: readonly number[], needs: readonly (readonly number[])[]): number[] {
  const unvisited = new Set(leaves);
  const ordered: number[] = [];
  const stack = leaves.map((index) => ({ index, isReady: false })).reverse();
  for (let top = stack.pop(); top; top = stack.pop()) {
    const { index, isReady } = top;
    if (isReady) ordered.push(index);
    if (!unvisited.delete(index)) continue;
    stack.push({ index, isReady: true });
    for (const at of needs[index]?.toReversed() ?? []) stack.push({ index: at, isReady: false });
  }
  return ordered;
}
