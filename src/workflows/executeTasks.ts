import { codeOf, HarnessError } from '../events/HarnessError';
import { status } from '../scope/publish';
import { memo, type Memo } from '../steps/Memo';
import { whenLive } from '../steps/step';
import type { ParsedTask } from '../tasks/ParsedTask';
import { PendingCommit } from '../workspace/PendingCommit';
import { Project } from '../workspace/Project';
import { tellOfUncommitted } from '../workspace/tellOfUncommitted';
import type { CodingContext, CodingInput } from './CodingInput';
import { doTask, type TaskMode } from './doTask';
import { WorkGuard } from './guard/WorkGuard';
import { TaskBoard } from './TaskBoard';
import { TaskTree } from './TaskTree';

// Replayed where it was recorded, a run would find its own ticks, do nothing, and seem to pass.
const NOTHING_OPEN =
  'The recorded run did tasks, but none is open now. Replay it in a copy of the project as it was before that run.';

/** Works through the open tasks of a list, and gives the ids of those that are now done. */
export async function executeTasks(
  context: CodingContext,
  tasks: readonly ParsedTask[],
  input: CodingInput,
): Promise<string[]> {
  const { parallel = 1, commit = false, keepGoing } = input;
  const tree = new TaskTree(tasks);
  const open = tree.select(input);
  if (open.length === 0) for (const index of tree.tasks.keys()) beginStep(tree, index).skip(NOTHING_OPEN);
  await checkRepository(input);
  const board = new TaskBoard(input.tasksPath, tree);
  const guard = await whenLive(() => WorkGuard.open(board));
  const selected = board.applyUserTicks(open);
  const round = memo<number>('round').runSync(() => memo<number>('next round').earlier ?? 0);

  context.emit('harness:plan', { tasks: tree.idsOf(selected) });
  for (const index of tree.wanted(input.only)) board.tickIfComplete(index);
  if (selected.length === 0) context.emit('harness:status', { message: 'No open task is left to do.' });
  else if (parallel > 1 && !selected.some((index) => tree.at(index).parallel))
    status('No task is marked [P], so they run one at a time, in this folder.');

  const failures = new Map<number, unknown>();
  const fatal = (): unknown => [...failures.values()].find((error) => codeOf(error) !== 'TASK_FAILED');
  const running = new Set<Promise<unknown>>();
  const untilFewerThan = async (count: number): Promise<void> => {
    while (running.size >= count) await Promise.race(running);
  };

  let beside: ParsedTask | undefined;
  for (const index of selected) {
    const task = tree.at(index);
    const begin = beginStep(tree, index);
    const begun = begin.earlier;
    // A task that may not begin first waits for all the others, whose failure may be why it was never recorded.
    const mode = begun ?? { isolated: parallel > 1 && task.parallel && begin.action === 'perform', commit };
    // What has begun before waits for no slot: it may hold a merge that must end before any other starts.
    const slots = begun ? Infinity : parallel;
    await untilFewerThan(mode.isolated && beside?.phase === task.phase ? slots : 1);
    if (failures.size > 0 && (!(keepGoing || begun) || fatal())) break;

    await begin.run(() => mode);
    const { id, description } = task;
    const work = context
      .task(id, () => doTask(context, { ...mode, board, guard, index, round }, input), { description })
      .catch((error: unknown) => {
        failures.set(index, error);
        if (!keepGoing || mode.isolated || codeOf(error) !== 'TASK_FAILED') return;
        status(`What ${id} changed stays in your files, for later tasks too.`, { importance: 'critical' });
      })
      .finally(() => running.delete(work));
    running.add(work);
    beside = mode.isolated ? task : undefined;
  }
  // After a failure, the tasks in flight still finish: their work is paid for.
  await untilFewerThan(1);
  await guard?.close(failures.size > 0);

  if (failures.size === 0) {
    board.tellOfNewTasks();
    if (commit && selected.length > 0) await whenLive(tellOfUncommitted);
    return tree.idsOf(open);
  }
  const cause = fatal();
  if (!cause || codeOf(cause) === 'BUDGET_REACHED') board.leave();
  if (cause) throw cause;
  if (keepGoing) board.tellOfNewTasks();
  memo('next round').runSync(() => round + 1);
  if (failures.size === 1 && !keepGoing) throw [...failures.values()][0];
  const failed = tree.idsOf(selected.filter((index) => failures.has(index)));
  throw new HarnessError('TASK_FAILED', `${failed.join(', ')} did not pass, and stayed open.`);
}

function beginStep(tree: TaskTree, index: number): Memo<TaskMode> {
  return memo('begin', tree.keyOf(index));
}

/** Refuses options that need git where it cannot serve them, before any work is spent. */
export async function checkRepository({ parallel = 1, commit }: Partial<CodingInput>): Promise<void> {
  if (commit) await whenLive(() => PendingCommit.checkRepository());
  else if (parallel > 1) await whenLive(() => Project.current().open());
}
