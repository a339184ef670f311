import { codeOf, HarnessError } from '../events/HarnessError';
import type { ParsedTask } from '../tasks/ParsedTask';
import { type AttemptOptions, attemptTask, type CodingContext } from './attemptTask';
import { TaskBoard } from './TaskBoard';
import { type Selection, TaskTree } from './TaskTree';

export interface CodingInput extends Selection, AttemptOptions {
  /** Relative to the run's directory. */
  tasksPath: string;
  /** Goes on after a task has failed. The run still fails in the end. */
  keepGoing?: boolean;
}

/** Works through the open tasks of a list, and gives the ids of those that it did. */
export async function executeTasks(
  context: CodingContext,
  tasks: readonly ParsedTask[],
  input: CodingInput,
): Promise<string[]> {
  const tree = new TaskTree(tasks);
  const board = new TaskBoard(input.tasksPath, tree);
  const selected = tree.select(input);
  context.emit('harness:plan', { tasks: selected.map((index) => tree.at(index).id) });
  for (const index of tree.wanted(input.only)) board.tickIfComplete(index);
  if (selected.length === 0) context.emit('harness:status', { message: 'No open task is left to do.' });

  const passed: string[] = [];
  const failed: string[] = [];
  for (const index of selected) {
    const { id, description } = tree.at(index);
    const work = async (): Promise<unknown> => {
      const result = await attemptTask(context, board, index, input);
      board.tick(index);
      return result;
    };
    try {
      await context.task(id, work, { description });
      passed.push(id);
    } catch (error) {
      if (!input.keepGoing || codeOf(error) !== 'TASK_FAILED') throw error;
      failed.push(id);
    }
  }
  board.tellOfNewTasks();
  if (failed.length > 0) {
    throw new HarnessError(
      'TASK_FAILED',
      `${failed.join(', ')} did not pass. Their boxes stay open, so the next run tries them again.`,
    );
  }
  return passed;
}
