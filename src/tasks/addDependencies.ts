import { findSections, type Layout } from './markdown/findLayout';
import type { Reference } from './findMentions';
import type { Entry } from './markdown/outline';
import type { ParsedTask } from './ParsedTask';
import { HINT, readStatements, type Statement } from './readStatements';
import { TaskIds } from './TaskIds';
import { TaskOrder } from './TaskOrder';
import { type Dependency, keepPossible, unknownId } from './keepPossible';
import { collectWarnings, type Warn } from './warnings';
import { toPassages } from './markdown/toPassages';

/** A line, and the index of the task in which, or before which, it stands. */
type Place = { line: number; at: number };
type Source = Place & { text: string; isTask: boolean };
type Placed = Place & { statement: Statement };

const HEADING = /dependenc|depends|execution order|critical path|依赖|依存/i;
const LABEL =
  /^\W{0,4}(?:\w{1,12} )?(?:dependenc(?:y|ies)|depends on|execution order|critical path)[*_]{0,2}(?::|$)/i;
// One line can join two ranges or two parents, which is a pair for each task of one with each of the other.
const MAX_PAIRS = 1_000_000;

/** Sets each task's `dependsOn`, and returns a warning for each stated dependency that cannot be followed. */
export function addDependencies(tasks: ParsedTask[], details: Entry[][], layout: Layout): string[] {
  const passages = findPassages(tasks, details, layout);
  if (passages.length === 0) return [];
  const ids = new TaskIds(tasks);
  const statements = passages.flatMap(({ text, line, at, isTask }) =>
    readStatements(text, ids, isTask).map((statement) => ({ statement, line, at })),
  );
  if (statements.length === 0) return [];

  const order = new TaskOrder(tasks);
  return collectWarnings((warn) =>
    keepPossible(resolve(statements, tasks, ids, order, warn), tasks, order, warn),
  );
}

/** The texts that may state dependencies: each task's own, and the prose under a Dependencies heading or label. */
function findPassages(tasks: ParsedTask[], details: Entry[][], layout: Layout): Source[] {
  const sources: Source[] = [];
  const add = (text: string, line: number, at: number, isTask: boolean): void => {
    if (HINT.test(text) && /\d/.test(text)) sources.push({ text, line, at, isTask });
  };
  tasks.forEach((task, at) => {
    add(task.description, task.line, at, true);
    if (!HINT.test(task.details)) return;
    const prose = details[at]!.filter(({ kind }) => kind !== 'code' && kind !== 'sample');
    for (const { text, line } of toPassages(prose)) add(text, line, at, true);
  });
  const headed = findSections(layout, ({ title }) => HEADING.test(title));
  layout.sections.forEach((section, index) => {
    const from = headed.has(section) ? 0 : section.prose.findIndex(({ text }) => LABEL.test(text));
    if (from < 0) return;
    const at = layout.sections[index + 1]?.tasksAbove ?? tasks.length;
    for (const { text, line } of toPassages(section.prose.slice(from))) add(text, line, at, false);
  });
  return sources;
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
  let pairs = 0;

  const toIndexes = (references: Reference[] | undefined, at: number, unknown: string[]): number[] => {
    if (!references) return [at];
    const indexes: number[] = [];
    for (const { first, last } of references) {
      for (const word of last ? [first, last] : [first]) if (!ids.find(word)) unknown.push(word);
      for (const id of last ? ids.between(first, last) : [ids.find(first)]) {
        if (id) indexes.push(order.find(id, at)!);
      }
      if (indexes.length > MAX_PAIRS) break;
    }
    pairs += indexes.length;
    return indexes;
  };

  for (const { statement, line, at } of statements) {
    const unknown: string[] = [];
    const [waiting, needed] = [
      toIndexes(statement.waiting, at, unknown),
      toIndexes(statement.needed, at, unknown),
    ];
    // With no known task on either side, "4.17 → 4.18" is more likely about versions.
    const known = waiting.length > 0 ? waiting : needed;
    const matters =
      known.length > 0
        ? known.some((index) => tasks[index]!.status === 'pending')
        : /^\D/.test(unknown[0] ?? '');
    for (const word of matters ? unknown : []) {
      warn({ line }, unknownId(word));
    }

    const count = dependencies.length;
    const isSingle = waiting.length === 1 && needed.length === 1;
    waiting.forEach((task, place) => {
      for (const other of statement.isChain ? waiting.slice(Math.max(place - 1, 0), place) : needed) {
        if ((pairs += order.sizeOf(task) * order.sizeOf(other)) > MAX_PAIRS) return;
        // A range may well take in the task itself, and a parent waits for its subtasks anyway.
        const isOwn =
          (other === task && !isSingle) || order.isUnder(task, other) || order.isUnder(other, task);
        if (!isOwn) dependencies.push({ task, needed: other, line });
      }
    });
    if (pairs > MAX_PAIRS) {
      warn({ line }, 'the list states too many dependencies, so the rest are ignored. Use shorter ranges.');
      return dependencies.slice(0, count);
    }
  }
  return dependencies;
}
