import { codeOf, HarnessError, TaskCancelledError } from '../events/HarnessError';
import { status } from '../scope/publish';
import { memo, type Memo } from '../steps/Memo';
import { unlessReplaying } from '../steps/step';
import type { ParsedTask } from '../tasks/ParsedTask';
import { inCancelledScope } from '../workspace/afterCancel';
import { PendingCommit, reportUncommitted } from '../workspace/PendingCommit';
import { Project } from '../workspace/Project';
import type { CodingContext, CodingInput, TasksDone } from './CodingInput';
import { doTask, type TaskMode } from './doTask';
import { WorkGuard } from './guard/WorkGuard';
import { TaskBoard } from './TaskBoard';
import { TaskTree } from './TaskTree';

// Replayed where it was recorded, a run would find its own ticks, do nothing, and seem to pass.
const NOTHING_OPEN =
  'The recorded run did tasks, but none is open now. Replay it in a copy of the project as it was before that run.';

/** How a cancelled task's own work may end. Any other error means that the files are not in order. */
const ENDINGS_AFTER_CANCEL = [undefined, 'CANCELLED', 'TASK_FAILED', 'REPLAY_CALL_MISSING'];

/** Does the open tasks with `doTask`. */
export async function executeTasks(
  context: CodingContext,
  tasks: readonly ParsedTask[],
  input: CodingInput,
): Promise<TasksDone> {
  const { parallel = 1, commit = false, keepGoing } = input;
  const tree = new TaskTree(tasks);
  const open = tree.select(input);
  if (open.length === 0)
    for (const index of tree.tasks.keys()) beginMemo(tree, index).assertSkippable(NOTHING_OPEN);
  await validateRepository(input);
  const board = new TaskBoard(input.tasksPath, tree);
  const guard = await unlessReplaying(() => WorkGuard.open(board));
  const selected = board.applyUserTicks(open);
  const round = memo<number>('round').runSync(() => memo<number>('next round').recorded ?? 0);

  context.emit('harness:plan', { tasks: tree.idsOf(selected) });
  for (const index of tree.matching(input.only)) board.tickIfSubtasksDone(index);
  if (selected.length === 0) context.emit('harness:status', { message: 'No open task is left to do.' });
  else if (parallel > 1 && !selected.some((index) => tree.at(index).parallel))
    status('No task is marked [P], so they run one at a time, in this folder.');

  const failures = new Map<number, unknown>();
  const findFatal = (): unknown => [...failures.values()].find((error) => codeOf(error) !== 'TASK_FAILED');
  const cancelled = new Set<number>();
  const running = new Set<Promise<unknown>>();
  const untilRunningBelow = async (count: number): Promise<void> => {
    while (running.size >= count) await Promise.race(running);
  };

  // Only neighbouring [P] tasks of one phase overlap, each in a worktree.
  let lastIsolated: ParsedTask | undefined;
  for (const index of selected) {
    const task = tree.at(index);
    const begin = beginMemo(tree, index);
    const recordedMode = begin.recorded;
    // In a replay, an unrecorded task waits for all the others: their failure may be why it never began.
    const isolated = parallel > 1 && task.parallel && begin.action === 'perform';
    const mode = recordedMode ?? { isolated, commit };
    // A resumed task needs no slot: it may hold a merge that must end before any other merge starts.
    const slots = recordedMode ? Infinity : parallel;
    await untilRunningBelow(mode.isolated && lastIsolated?.phase === task.phase ? slots : 1);
    if (failures.size > 0 && (!(keepGoing || recordedMode) || findFatal())) break;

    await begin.run(() => mode);
    const { id, description } = task;
    const planned = { ...mode, board, guard, index, round };
    let doing: Promise<unknown> | undefined;
    const start = (): Promise<unknown> => (doing = doTask(context, planned, input));
    const work = context
      .task(id, start, { description })
      .catch(async (error: unknown) => {
        if (!(error instanceof TaskCancelledError) || error.taskId !== id) throw error;
        // It never started in this run, but may have a merge from an earlier one.
        if (!doing && recordedMode?.isolated) void inCancelledScope({ kind: 'task', name: id }, error, start);
        // The task has closed, but keeps its slot until it has put the files in order.
        await doing?.catch((ending: unknown) => {
          if (!ENDINGS_AFTER_CANCEL.includes(codeOf(ending))) throw ending;
        });
        if (!board.isDone(index)) cancelled.add(index);
        reportCancel(id, board.isDone(index), doing !== undefined && !mode.isolated);
      })
      .catch((error: unknown) => {
        failures.set(index, error);
        if (!keepGoing || mode.isolated || codeOf(error) !== 'TASK_FAILED') return;
        status(`What ${id} changed stays in your files, for later tasks too.`, { importance: 'critical' });
      })
      .finally(() => running.delete(work));
    running.add(work);
    lastIsolated = mode.isolated ? task : undefined;
  }
  // After a failure, the tasks in flight still finish: their work is paid for.
  await untilRunningBelow(1);
  await guard?.close(failures.size > 0);

  if (failures.size === 0) {
    board.reportNewTasks();
    if (commit && selected.length > 0) await unlessReplaying(reportUncommitted);
    const passed = tree.idsOf(open.filter((index) => !cancelled.has(index)));
    if (cancelled.size === 0) return { passed };
    board.handOverToUser();
    Project.current().hasWorkLeft = true;
    return { passed, skipped: tree.idsOf(open.filter((index) => cancelled.has(index))) };
  }
  const fatalError = findFatal();
  if (!fatalError || codeOf(fatalError) === 'BUDGET_REACHED') board.handOverToUser();
  if (fatalError) throw fatalError;
  if (keepGoing) board.reportNewTasks();
  memo('next round').runSync(() => round + 1);
  if (failures.size === 1 && !keepGoing) throw [...failures.values()][0];
  const failed = tree.idsOf(selected.filter((index) => failures.has(index)));
  throw new HarnessError('TASK_FAILED', `${failed.join(', ')} did not pass, and stayed open.`);
}

function reportCancel(id: string, isDone: boolean, wasInPlace: boolean): void {
  const message = isDone
    ? `${id} had passed when it was cancelled, so it stays done.`
    : `${id} was cancelled, and stays open.${wasInPlace ? ' Any changes that it made stay in your files.' : ''}`;
  status(message, { importance: 'critical' });
}

function beginMemo(tree: TaskTree, index: number): Memo<TaskMode> {
  return memo('begin', tree.keyOf(index));
}

/** Refuses `commit` and `parallel` where git cannot support them, before any call is paid for. */
export async function validateRepository({ parallel = 1, commit }: Partial<CodingInput>): Promise<void> {
  if (commit) await unlessReplaying(() => PendingCommit.validateRepository());
  else if (parallel > 1) await unlessReplaying(() => Project.current().open());
}
