import { inDependencyOrder } from '../inDependencyOrder';
import { type Dependency, keepPossible, unknownId } from '../keepPossible';
import { cut } from '../markdown/addProse';
import { flatLayout } from '../markdown/findLayout';
import { markManual } from '../markManual';
import { markSkipped } from '../markSkipped';
import { markTestFirst } from '../markTestFirst';
import type { ParsedTask } from '../ParsedTask';
import type { State } from '../statusWords';
import { unsupported } from '../TaskFile';
import type { Mark, Reading } from '../TaskFormat';
import { TaskOrder } from '../TaskOrder';
import { createIdGenerator, toTask } from '../toTask';
import { collectWarnings } from '../warnings';

/** A task of a format that keeps it in fields, as JSON and YAML do. */
export interface TaskRecord
  extends Pick<ParsedTask, 'details' | 'line' | 'file'>, Partial<Pick<ParsedTask, 'phase' | 'optional'>> {
  id?: string;
  title: string;
  /** What agents add to as they work. They are told it, but a change of it does not reword the task. */
  notes?: string;
  state: State;
  /** The ids of the tasks that it depends on, spelled as those tasks have them. */
  needs: string[];
  marks: Mark[];
  subtasks: TaskRecord[];
  /** It asks for more than its subtasks do, such as criteria of its own. */
  hasOwnWork?: boolean;
}

interface Options {
  first?: readonly ParsedTask[];
  preamble?: string;
  /** The warning for a dependency on an id that no record has. */
  describeUnknown?: (id: string) => string;
}

// Each level sorts all that is under it.
const MAX_DEPTH = 20;

/** Makes a list of records. They keep their order, except that each follows those that it depends on. */
export function toReading(
  records: readonly TaskRecord[],
  { first, preamble, describeUnknown = unknownId }: Options,
): Reading {
  const wasSkipped = first && new Set(first.flatMap(({ id, skipped }) => (skipped ? id : [])));
  const sections: string[] = [];
  const generateId = createIdGenerator();
  const ordered: TaskRecord[] = [];
  const tasks: ParsedTask[] = [];
  const add = (record: TaskRecord, parent?: number): void => {
    const { id, title, state, line, file, optional = false } = record;
    const above = tasks[parent ?? -1];
    const phase = record.phase ?? above?.phase ?? null;
    const task = toTask(id ?? generateId, title.replace(/\s+/g, ' '), {
      isDone: state === 'done',
      phase,
      line,
    });
    // These tools never come back to the subtasks of a done task. A tick during the run may be an agent's.
    const skipped =
      state === 'skipped' || (above?.status === 'complete' && (wasSkipped?.has(task.id) ?? true));
    if (record.notes) task.section = sections.push(cut(record.notes)) - 1;
    Object.assign(task, { optional, skipped }, file && { file }, above && { parent });
    ordered.push(record);
    const index = tasks.push(task) - 1;
    for (const subtask of sortSiblings(record.subtasks)) add(subtask, index);
  };
  for (const record of sortSiblings(records.flatMap((one) => hoistSubtasks(one)))) add(record);

  const layout = flatLayout(tasks);
  markSkipped(tasks, layout);
  // The status is a field of its own here, so no line of the details makes a task skipped.
  tasks.forEach((task, at) => (task.details = ordered[at]!.details));
  markManual(tasks, layout, (index) => ordered[index]!.state === 'waiting');
  markTestFirst(tasks, layout);
  const warnings = addDependencies(tasks, ordered, describeUnknown);
  const list = {
    tasks,
    leftOut: 0,
    ...(preamble && { preamble: cut(preamble) }),
    ...(sections.length > 0 && { sections }),
    ...(warnings.length > 0 && { warnings }),
  };
  return { list, marks: ordered.map(({ marks }) => marks) };
}

/** No agent or person gets a parent. So one with work or a review of its own becomes a task that follows its subtasks. */
function hoistSubtasks(record: TaskRecord, depth = 0): TaskRecord[] {
  if (depth === MAX_DEPTH)
    throw unsupported(
      record.file ?? 'The task list',
      record.line - 1,
      `subtasks are nested ${MAX_DEPTH} deep`,
      'Flatten them.',
    );
  const { state, needs, phase, optional, hasOwnWork } = record;
  const subtasks = record.subtasks.flatMap((one) => hoistSubtasks(one, depth + 1));
  const isInReview =
    state === 'waiting' && subtasks.every((one) => one.state === 'done' || one.state === 'skipped');
  if (!hasOwnWork && !isInReview) return [{ ...record, subtasks }];
  const isHeld = state === 'skipped' || state === 'waiting';
  return [
    ...subtasks.map((one) => ({
      ...one,
      phase,
      optional,
      state: isHeld && one.state === 'open' ? state : one.state,
      needs: [...needs, ...one.needs],
    })),
    { ...record, subtasks: [], needs: [...needs, ...subtasks.flatMap(({ id }) => id ?? [])] },
  ];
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

function addDependencies(
  tasks: ParsedTask[],
  records: readonly TaskRecord[],
  describeUnknown: (id: string) => string,
): string[] {
  const order = new TaskOrder(tasks);
  return collectWarnings((warn) => {
    const dependencies = records.flatMap((record, task) =>
      record.needs.flatMap((id): Dependency | [] => {
        const needed = order.find(id, task);
        if (needed === undefined && tasks[task]!.status === 'pending') warn(record, describeUnknown(id));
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
