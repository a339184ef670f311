import type { BoardTask, TaskBoard } from '../api';
import { groupNeighbours } from './groupNeighbours';

/** Tasks that write failing tests, and the work that is to make those pass. */
interface RedPeriod {
  tests: BoardTask[];
  /** The tasks after the last of those tests that an agent does, or has done. */
  work: BoardTask[];
  /** The place of the period's last task of any kind. */
  end: number;
}

type Results = readonly { command: string; passed: boolean }[];

/** Decides which checks may be red, from when failing tests are written until the last task of the work that follows. */
export class TestsFirst {
  private readonly periods: RedPeriod[];
  private readonly periodOfWork: Map<BoardTask, RedPeriod>;
  /** Each task's latest results, the latest task last. */
  private readonly results = new Map<BoardTask, Results>();

  constructor(private readonly board: TaskBoard) {
    this.periods = findRedPeriods(board);
    this.periodOfWork = new Map(this.periods.flatMap((period) => period.work.map((task) => [task, period])));
  }

  mustEndGreen(task: BoardTask): boolean {
    const period = this.periodOfWork.get(task);
    return period !== undefined && this.findLastTask(period) === task;
  }

  /** Returns whether a check may fail for a task that starts now. */
  begin(task: BoardTask): (command: string) => boolean {
    // A worktree keeps the files of this moment, while merges change the user's, so both moments count.
    const atStart = this.findLatestResults(task);
    return (command) => {
      if (task.testFirst) return true;
      const open = this.periods.filter((period) => this.isOpenFor(period, task));
      if (open.length === 0) return false;
      const seen = [atStart, this.findLatestResults(task)].map(
        (results) => results?.find((result) => result.command === command)?.passed,
      );
      // Up to the period's end, a check may be red unless it is known to be green. An earlier run may have made it red.
      if (open.some(({ end }) => placeOf(task) <= end)) return !seen.every((passed) => passed === true);
      // The period's last task has failed or waits. A check that it left red is not the fault of later work.
      return !this.mustEndGreen(task) && seen.includes(false);
    };
  }

  setResults(task: BoardTask, results: Results): void {
    if (this.periods.length === 0) return;
    this.results.delete(task);
    this.results.set(task, results);
  }

  findRedChecks(task: BoardTask): string[] {
    return this.results.get(task)?.flatMap(({ command, passed }) => (passed ? [] : command)) ?? [];
  }

  /** Whether the period's tests are written, and a task other than `task` has yet to make them pass. */
  private isOpenFor(period: RedPeriod, task: BoardTask): boolean {
    if (!period.tests.some((test) => this.board.isDone(test))) return false;
    const last = this.findLastTask(period);
    return !last || (last !== task && !this.board.isDone(last));
  }

  /** If that task is deleted during the run, the one before it takes its place. */
  private findLastTask({ work }: RedPeriod): BoardTask | undefined {
    return work.findLast((task) => this.board.isDone(task) || this.board.isListed(task));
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
    // A period starts at a phase's first test, unless it goes on from a phase of tests.
    const start = tasks.length > 0 ? 0 : phase.findIndex(({ testFirst }) => testFirst);
    if (start < 0) continue;
    tasks = tasks.concat(phase.slice(start));
    if (isForTests(phase) && phase !== phases.at(-1)) continue;
    periods.push(toRedPeriod(tasks, board));
    tasks = [];
  }
  return periods;
}

function toRedPeriod(tasks: BoardTask[], board: TaskBoard): RedPeriod {
  const afterTests = tasks.slice(tasks.findLastIndex(({ testFirst }) => testFirst) + 1);
  const toDo = afterTests.filter(
    (task) => task.plan === 'run' || (task.plan !== 'skip' && !task.manual && !board.isDone(task)),
  );
  return {
    tests: tasks.filter(({ testFirst }) => testFirst),
    work: toDo.length > 0 ? toDo : afterTests.filter((task) => board.isDone(task)),
    end: tasks.reduce((latest, task) => Math.max(latest, placeOf(task)), 0),
  };
}

function placeOf(task: BoardTask): number {
  return (task.members?.[0] ?? task).index;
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
