import type { BoardTask, TaskBoard } from '../api';
import { groupNeighbours } from './groupNeighbours';

/** Tasks that write failing tests, and the work that is to make those pass. */
interface RedPeriod {
  tests: BoardTask[];
  /** The last task of that work. There is none if no work follows the tests. */
  last?: BoardTask;
  /** The index of the period's last task of any kind. */
  end: number;
}

type Results = readonly { command: string; passed: boolean }[];

/** Decides which checks may be red, from when failing tests are written until the last task of the work that follows. */
export class TestsFirst {
  private readonly periods: RedPeriod[];
  private readonly lastTasks: Set<BoardTask | undefined>;
  /** Each task's latest results, the latest task last. */
  private readonly results = new Map<BoardTask, Results>();

  constructor(private readonly board: TaskBoard) {
    this.periods = findRedPeriods(board);
    this.lastTasks = new Set(this.periods.map(({ last }) => last));
  }

  mustEndGreen(task: BoardTask): boolean {
    return this.lastTasks.has(task);
  }

  /** Returns whether a check may fail for a task that starts now. Only one that is red already may stay so. */
  begin(task: BoardTask): (command: string) => boolean {
    // A worktree keeps the files of this moment, while merges change the user's.
    const atStart = this.findLatestResults(task);
    const isGreenIn = (results: Results | undefined, command: string): boolean =>
      results?.some((result) => result.command === command && result.passed) ?? false;
    return (command) =>
      task.testFirst === true ||
      (this.isInRedPeriod(task) &&
        !(isGreenIn(atStart, command) && isGreenIn(this.findLatestResults(task), command)));
  }

  setResults(task: BoardTask, results: Results): void {
    if (this.periods.length === 0) return;
    this.results.delete(task);
    this.results.set(task, results);
  }

  findRedChecks(task: BoardTask): string[] {
    return this.results.get(task)?.flatMap(({ command, passed }) => (passed ? [] : command)) ?? [];
  }

  /** A resume can do an earlier task while a later period is open, so it is enough that the task is not past the period. */
  private isInRedPeriod(task: BoardTask): boolean {
    const isDone = (other?: BoardTask): boolean => other !== undefined && this.board.isDone(other);
    return this.periods.some(
      ({ tests, last, end }) => task.index <= end && task !== last && !isDone(last) && tests.some(isDone),
    );
  }

  /** How the checks stand in the user's files, as far as this run has seen. */
  private findLatestResults(except: BoardTask): Results | undefined {
    return [...this.results].findLast(([task]) => task !== except && this.board.isDone(task))?.[1];
  }
}

function findRedPeriods(board: TaskBoard): RedPeriod[] {
  const periods: RedPeriod[] = [];
  let tasks: BoardTask[] = [];
  const phases = groupNeighbours(board.tasks, (a, b) => a.phase === b.phase);
  for (const phase of phases) {
    const start = tasks.length > 0 ? 0 : phase.findIndex(({ testFirst }) => testFirst);
    if (start < 0) continue;
    tasks = tasks.concat(phase.slice(start));
    if (isForTests(phase) && phase !== phases.at(-1)) continue;

    const afterTests = tasks.slice(tasks.findLastIndex(({ testFirst }) => testFirst) + 1);
    const isWork = (task: BoardTask): boolean =>
      task.plan === 'run' || (task.plan !== 'skip' && !task.manual && !board.isDone(task));
    const last = afterTests.findLast(isWork) ?? afterTests.findLast((task) => board.isDone(task));
    const end = tasks.reduce((latest, { index }) => Math.max(latest, index), 0);
    periods.push({ tests: tasks.filter(({ testFirst }) => testFirst), last, end });
    tasks = [];
  }
  return periods;
}

/** Whether the work that makes a phase's tests pass lies in the next phase. */
function isForTests(phase: readonly BoardTask[]): boolean {
  const work = phase.filter(({ manual }) => !manual);
  const heading = phase[0]?.phase ?? '';
  // Such a phase may end with a task like "Run the tests, and see them fail".
  const isNamedSo = /\btests?\b/i.test(heading) && !/implement/i.test(heading);
  const tests = work.filter(({ testFirst }) => testFirst);
  return work.at(-1)?.testFirst === true || (isNamedSo && tests.length > work.length / 2);
}
