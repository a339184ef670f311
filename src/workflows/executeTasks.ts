import { concatMap, from, lastValueFrom, type Observable, toArray } from 'rxjs';
import {
  type BoardTask,
  type CodingInput,
  graphMap,
  openTaskBoard,
  type PlanEvent,
  type TaskList,
  type TasksDone,
} from '../api';
import { groupNeighbours } from './groupNeighbours';
import { type CodingContext, type Report, taskSteps } from './taskSteps';
import { TestsFirst } from './TestsFirst';

/** Where one large parent depends on another, a full list for each subtask would be quadratic. */
const MAX_SHOWN_NEEDS = 50;

/** Does the open tasks of a list: one batch after another, and within a batch each task as soon as it may start. */
export async function executeTasks(
  context: CodingContext,
  list: TaskList,
  input: CodingInput,
): Promise<TasksDone> {
  const { parallel = 1, maxFailures = Infinity, keepGoing = maxFailures < Infinity } = input;
  const board = await openTaskBoard(list, input);
  const testsFirst = new TestsFirst(board);
  const reports: Report[] = [];
  const say = (message: string, importance?: 'critical'): void =>
    context.emit('harness:status', { message, importance });

  const planned = board.tasks.filter(({ plan }) => plan === 'run');
  context.emit('harness:plan', { tasks: planned.map(({ id }) => id), outline: toOutline(board.tasks) });
  const isAnyWaiting = board.tasks.some(({ plan }) => plan === 'wait');
  if (planned.length === 0) say(`No open task is left ${isAnyWaiting ? 'for an agent' : 'to do'}.`);
  else if (parallel > 1 && !planned.some((task) => task.parallel))
    say('No task is marked [P], so they run one at a time, in this folder.');

  // Tasks in flight still finish after a stop, as their work is paid for. So do those that a resume finds begun.
  let hasStopped = false;
  function mustStop(task: BoardTask): boolean {
    if (hasStopped || board.isStopped) return true;
    if (!keepGoing) return board.failures > 0 && !task.hasBegun;
    return board.failures >= maxFailures && !board.isDone(task);
  }

  function stopBefore({ id }: BoardTask): void {
    if (!hasStopped && !board.isStopped && keepGoing)
      say(
        `The run stops before ${id}, as the limit of ${maxFailures} on failed tasks is reached.`,
        'critical',
      );
    hasStopped = true;
  }

  async function doTask(task: BoardTask): Promise<void> {
    if (mustStop(task)) return stopBefore(task);
    const outcome = await board.work(task, taskSteps(task, { context, input, board, testsFirst, reports }));
    if (outcome.status !== 'passed') return;
    reports.push({ id: task.id, summary: outcome.summary });
    const red = testsFirst.findRedChecks(task);
    if (red.length > 0)
      say(`${task.id} passed on red, as tests were written first: ${red.join(', ')}`, 'critical');
  }

  const doBatch$ = (batch: BoardTask[]): Observable<void> => {
    const members = new Set(batch);
    return from(batch).pipe(
      graphMap(doTask, {
        id: (task) => task.index,
        after: (task) =>
          [...task.needs, ...board.sharesFilesWith(task)].flatMap((other) =>
            members.has(other) ? other.index : [],
          ),
        // A task that has begun needs no slot: it may hold a merge that must end before any other merge starts.
        concurrency: (task) => (task.hasBegun ? Infinity : Math.ceil(parallel)),
      }),
    );
  };

  await lastValueFrom(from(toBatches(board.tasks, testsFirst)).pipe(concatMap(doBatch$), toArray()));
  return board.close();
}

function toOutline(tasks: readonly BoardTask[]): NonNullable<PlanEvent['outline']> {
  return tasks
    .filter(({ plan }) => plan === 'run' || plan === 'wait')
    .map(({ id, description, needs, manual, plan }) => ({
      id,
      title: description,
      ...(needs.length > 0 && { dependsOn: needs.slice(0, MAX_SHOWN_NEEDS).map((other) => other.id) }),
      ...(plan === 'wait' && { waiting: true, manual }),
    }));
}

/** Only neighbouring `[P]` tasks under one heading share a batch. The task that must turn the checks green goes alone. */
function toBatches(tasks: readonly BoardTask[], testsFirst: TestsFirst): BoardTask[][] {
  const open = tasks.filter(({ plan }) => plan !== 'none');
  const areNeighbours = (a: BoardTask, b: BoardTask): boolean =>
    a.parallel && b.parallel && a.phase === b.phase && !testsFirst.mustEndGreen(b);
  return groupNeighbours(open, areNeighbours).flatMap((group) => {
    const begunFirst = group
      .filter(({ plan }) => plan === 'run')
      .sort((a, b) => Number(b.hasBegun) - Number(a.hasBegun));
    return groupNeighbours(begunFirst, (a, b) => a.isolated && b.isolated);
  });
}
