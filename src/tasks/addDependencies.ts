import { findSections, type Layout } from './findLayout';
import type { Reference } from './findMentions';
import type { Entry } from './outline';
import type { ParsedTask } from './ParsedTask';
import { HINT, readStatements, type Statement } from './readStatements';
import { TaskIds } from './TaskIds';
import { TaskOrder } from './TaskOrder';
import { toPassages } from './toPassages';

/** A statement, its line, and the index of the task in which, or before which, it stands. */
type Placed = Statement & { line: number; at: number };
type Dependency = { task: number; needed: number; line: number };
type Warn = (line: number, problem: string) => void;

const HEADING = /dependenc|depends|execution order|critical path|依赖|依存/i;
const LABEL =
  /^\W{0,4}(?:\w{1,12} )?(?:dependenc(?:y|ies)|depends on|execution order|critical path)[*_]{0,2}(?::|$)/i;
// One line can join two ranges or two parents, which is a pair for each task of one with each of the other.
const MAX_PAIRS = 1_000_000;
const MAX_WARNINGS = 50;

/** Sets each task's `dependsOn`, and returns a warning for each stated dependency that cannot be followed. */
export function addDependencies(tasks: ParsedTask[], details: Entry[][], layout: Layout): string[] {
  let ids: TaskIds | undefined;
  const statements: Placed[] = [];
  for (const { text, line, at, isTask } of findPassages(tasks, details, layout)) {
    if (!HINT.test(text) || !/\d/.test(text)) continue;
    ids ??= new TaskIds(tasks);
    for (const statement of readStatements(text, ids, isTask)) statements.push({ ...statement, line, at });
  }
  if (!ids || statements.length === 0) return [];

  const warnings = new Map<string, number>();
  const warn: Warn = (line, problem) => warnings.set(`Line ${line}: ${problem}`, line);
  const order = new TaskOrder(tasks);
  keepPossible(resolve(statements, tasks, ids, order, warn), tasks, order, warn);
  const sorted = [...warnings].sort(([, a], [, b]) => a - b);
  const shown = sorted.slice(0, MAX_WARNINGS).map(([warning]) => warning);
  const more = sorted[MAX_WARNINGS];
  return more
    ? [...shown, `Line ${more[1]} and below: ${sorted.length - MAX_WARNINGS} more such warnings.`]
    : shown;
}

/** The texts that may state dependencies: each task's own, and the prose under a Dependencies heading or label. */
function* findPassages(
  tasks: ParsedTask[],
  details: Entry[][],
  layout: Layout,
): Generator<{ text: string; line: number; at: number; isTask: boolean }> {
  for (const [at, task] of tasks.entries()) {
    yield { text: task.description, line: task.line, at, isTask: true };
    if (!HINT.test(task.details)) continue;
    const prose = details[at]!.filter(({ kind }) => kind !== 'code' && kind !== 'sample');
    for (const passage of toPassages(prose)) yield { ...passage, at, isTask: true };
  }
  const headed = findSections(layout, ({ title }) => HEADING.test(title));
  for (const [index, section] of layout.sections.entries()) {
    const from = headed.has(section) ? 0 : section.prose.findIndex(({ text }) => LABEL.test(text));
    if (from < 0) continue;
    const at = layout.sections[index + 1]?.tasksAbove ?? tasks.length;
    for (const passage of toPassages(section.prose.slice(from))) yield { ...passage, at, isTask: false };
  }
}

/** Turns statements about ids into pairs of tasks. */
function resolve(
  statements: Placed[],
  tasks: ParsedTask[],
  ids: TaskIds,
  order: TaskOrder,
  warn: Warn,
): Dependency[] {
  const dependencies: Dependency[] = [];
  const countTasks = (indexes: number[]): number =>
    indexes.reduce((sum, index) => sum + order.sizeOf(index), 0);
  let pairs = 0;

  for (const { waiting, needed, isChain, line, at } of statements) {
    const toIndexes = (references: Reference[] | undefined): number[] =>
      references?.flatMap(({ first, last }) => {
        const found =
          pairs > MAX_PAIRS ? [] : last ? ids.between(first, last) : [ids.find(first) ?? []].flat();
        pairs += found.length;
        return found.map((id) =>
          !last && tasks[at]?.id === id && waiting && needed ? at : order.find(id, at)!,
        );
      }) ?? [at];
    const [later, earlier] = [toIndexes(waiting), toIndexes(needed)];
    pairs += countTasks(later) * (isChain ? 1 : countTasks(earlier));
    if (pairs > MAX_PAIRS) {
      warn(
        line,
        'the list states too many dependencies, so the rest are ignored. Use fewer or shorter ranges.',
      );
      break;
    }

    const words = [...(waiting ?? []), ...(needed ?? [])].flatMap(({ first, last }) =>
      last ? [first, last] : [first],
    );
    // With no known task on either side, "4.17 → 4.18" is more likely about versions.
    const isAboutTasks = later.length + earlier.length > 0 || words.some((word) => /^\D/.test(word));
    const isDone = later.length > 0 && later.every((index) => tasks[index]!.status === 'complete');
    const isOwnDone = !needed && tasks[at]!.status === 'complete';
    for (const word of isAboutTasks && !isDone && !isOwnDone ? words : []) {
      if (!ids.find(word))
        warn(line, `no task has the id ${word}, so that dependency is ignored. Check the id.`);
    }

    const isSingle = later.length === 1 && earlier.length === 1;
    later.forEach((task, place) => {
      for (const other of isChain ? later.slice(Math.max(place - 1, 0), place) : earlier) {
        // A range may well take in the task itself, and a parent waits for its subtasks anyway.
        const isOwn =
          (other === task && !isSingle) || order.isUnder(task, other) || order.isUnder(other, task);
        if (!isOwn) dependencies.push({ task, needed: other, line });
      }
    });
  }
  return dependencies;
}

function keepPossible(dependencies: Dependency[], tasks: ParsedTask[], order: TaskOrder, warn: Warn): void {
  const needs = tasks.map((): number[] => []);
  for (const { task, needed } of dependencies) needs[task]!.push(needed);
  const findFault = order.judge(needs);
  const kept = new Map<number, Set<number>>();

  for (const { task, needed, line } of dependencies) {
    const fault = findFault(task, needed);
    const [waiting, other] = [tasks[task]!, tasks[needed]!];
    if (!fault) kept.set(task, (kept.get(task) ?? new Set<number>()).add(needed));
    else if (waiting.status === 'pending' && other.status === 'pending') {
      const cause =
        fault === 'cycle'
          ? "which makes a cycle, so the file's order holds. Remove one dependency of the cycle."
          : `which comes later, so the file's order holds. Move ${other.id} above ${waiting.id}.`;
      warn(line, `${waiting.id} depends on ${other.id}, ${cause}`);
    }
  }
  for (const [task, needed] of kept) {
    tasks[task]!.dependsOn = [...new Set([...needed].sort((a, b) => a - b).map((index) => tasks[index]!.id))];
  }
}
