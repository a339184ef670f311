import type { ParsedTask } from './ParsedTask';
import type { TaskOrder } from './TaskOrder';
import type { Warn } from './warnings';

/** The indexes of two tasks, and the line that says so. */
export type Dependency = { task: number; needed: number; line: number };

export function unknownId(id: string): string {
  return `no task has the id ${id}, so that dependency is ignored. Check the id.`;
}

/** Sets `dependsOn` from the dependencies that a run can follow, and warns of the others. */
export function keepPossible(
  dependencies: Dependency[],
  tasks: ParsedTask[],
  order: TaskOrder,
  warn: Warn,
): void {
  const needs = tasks.map((): number[] => []);
  for (const { task, needed } of dependencies) needs[task]!.push(needed);
  const findFault = order.judge(needs);
  const kept = new Map<number, number[]>();

  for (const { task, needed, line } of dependencies) {
    const fault = findFault(task, needed);
    const [waiting, other] = [tasks[task]!, tasks[needed]!];
    if (!fault) {
      if (!kept.get(task)?.push(needed)) kept.set(task, [needed]);
    } else if (waiting.status === 'pending' && other.status === 'pending') {
      const cause =
        fault === 'cycle'
          ? "which makes a cycle, so the file's order holds. Remove one dependency of the cycle."
          : `which comes later, so the file's order holds. Move ${other.id} above ${waiting.id}.`;
      warn({ line, file: waiting.file }, `${waiting.id} depends on ${other.id}, ${cause}`);
    }
  }
  for (const [task, needed] of kept) {
    tasks[task]!.dependsOn = [...new Set(needed.sort((a, b) => a - b).map((index) => tasks[index]!.id))];
  }
}
