import type { ParsedTask } from './ParsedTask';
import { TaskOrder } from './TaskOrder';

/**
 * For each task, the indexes of the leaves that it must wait for, in ascending order: those of the tasks that it or
 * a parent of it depends on. The result has no cycle, and a later leaf appears in it only for a `[P]` neighbour.
 */
export function findPrerequisites(tasks: readonly ParsedTask[]): number[][] {
  const order = new TaskOrder(tasks);
  const needs = tasks.map(({ dependsOn = [] }, index) =>
    dependsOn.flatMap((id) => order.find(id, index) ?? []),
  );
  const findFault = order.judge(needs);
  const prerequisites: number[][] = [];
  tasks.forEach(({ parent }, index) => {
    const own = needs[index]!.flatMap((needed) => (findFault(index, needed) ? [] : order.leavesOf(needed)));
    const inherited = prerequisites[parent ?? -1] ?? [];
    // Subtasks that add nothing share their parent's array, so that two large parents cost their sum.
    const all = own.length === 0 ? inherited : [...new Set([...inherited, ...own])].sort((a, b) => a - b);
    prerequisites.push(all);
  });
  return prerequisites;
}
