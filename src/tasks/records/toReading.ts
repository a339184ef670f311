import { inDependencyOrder } from '../inDependencyOrder';
import { type Dependency, keepPossible, unknownId } from '../keepPossible';
import { cut } from '../markdown/addProse';
import { flatLayout } from '../markdown/findLayout';
import { markManual } from '../markManual';
import { markSkipped } from '../markSkipped';
import { markTestFirst } from '../markTestFirst';
import type { ParsedTask } from '../ParsedTask';
import type { State } from '../statusWords';
import type { Mark, Reading } from '../TaskFormat';
import { TaskOrder } from '../TaskOrder';
import { createIdGenerator, toTask } from '../toTask';
import { collectWarnings } from '../warnings';

/** A task of a format that keeps it in fields, as JSON and YAML do. */
export interface TaskRecord
  extends Pick<ParsedTask, 'details' | 'line' | 'file'>, Partial<Pick<ParsedTask, 'phase' | 'optional'>> {
  id?: string;
  title: string;
  state: State;
  /** The ids of the tasks that it depends on, spelled as those tasks have them. */
  needs: string[];
  marks: Mark[];
  subtasks: TaskRecord[];
}

/** Makes a list of records. They keep their order, except that each follows those that it depends on. */
export function toReading(records: readonly TaskRecord[], preamble?: string): Reading {
  const generateId = createIdGenerator();
  const ordered: TaskRecord[] = [];
  const tasks: ParsedTask[] = [];
  const add = (record: TaskRecord, parent?: number): void => {
    const { id, title, state, details, line, file, optional = false } = record;
    const above = tasks[parent ?? -1];
    const phase = record.phase ?? above?.phase ?? null;
    const task = toTask(id ?? generateId, title.replace(/\s+/g, ' '), {
      isDone: state === 'done',
      phase,
      line,
    });
    // These tools never come back to the subtasks of a task that is done.
    const skipped = state === 'skipped' || above?.status === 'complete';
    Object.assign(task, { details, optional, skipped }, file && { file }, above && { parent });
    ordered.push(record);
    const index = tasks.push(task) - 1;
    for (const subtask of sortSiblings(record.subtasks)) add(subtask, index);
  };
  for (const record of sortSiblings(records)) add(record);

  const layout = flatLayout(tasks);
  markSkipped(tasks, layout);
  markManual(tasks, layout, (index) => ordered[index]!.state === 'waiting');
  for (const task of tasks) if (task.status === 'complete') task.manual = false;
  markTestFirst(tasks, layout);
  const warnings = addDependencies(tasks, ordered);
  const list = {
    tasks,
    leftOut: 0,
    ...(preamble && { preamble: cut(preamble) }),
    ...(warnings.length > 0 && { warnings }),
  };
  return { list, marks: ordered.map(({ marks }) => marks) };
}

function sortSiblings(siblings: readonly TaskRecord[]): TaskRecord[] {
  const families = siblings.map(withDescendants);
  const places = new Map(families.flatMap((family, at) => family.map(({ id }) => [id, at] as const)));
  const needs = families.map((family) =>
    family.flatMap((record) => record.needs.flatMap((id) => places.get(id) ?? [])).sort((a, b) => a - b),
  );
  return inDependencyOrder([...siblings.keys()], needs).map((at) => siblings[at]!);
}

function withDescendants(record: TaskRecord): TaskRecord[] {
  return [record, ...record.subtasks.flatMap(withDescendants)];
}

function addDependencies(tasks: ParsedTask[], records: readonly TaskRecord[]): string[] {
  const order = new TaskOrder(tasks);
  return collectWarnings((warn) => {
    const dependencies = records.flatMap((record, task) =>
      record.needs.flatMap((id): Dependency | [] => {
        const needed = order.find(id, task);
        if (needed === undefined && tasks[task]!.status === 'pending') warn(record, unknownId(id));
        // A parent waits for its subtasks anyway.
        const isOwn =
          needed === undefined ||
          needed === task ||
          order.isUnder(task, needed) ||
          order.isUnder(needed, task);
        return isOwn ? [] : { task, needed, line: record.line };
      }),
    );
    keepPossible(dependencies, tasks, order, warn);
  });
}
