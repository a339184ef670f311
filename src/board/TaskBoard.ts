// What a workflow sees of a task list. `openTaskBoard` supplies it.
import type { CodingResult } from '../agents/CodingAgent';
import type { ParsedTask } from '../tasks/ParsedTask';
import type { TasksDone } from './CodingInput';

/**
 * A task list in one run. The workflow chooses when each task starts, and supplies its steps. The board does what keeps
 * the user's work safe: retries, worktrees, merges, ticks, commits, and all that a resume needs.
 */
export interface TaskBoard {
  /** The tasks that have no subtasks, done or not. They are in file order, except that each follows what it needs. */
  readonly tasks: readonly BoardTask[];
  /** The paths of the documents beside the list, and of the input's `context`. */
  readonly documents: readonly string[];
  /** How many tasks have failed in this run. */
  readonly failures: number;
  /** Something has failed that later tasks would meet too, so no other should start. */
  readonly isStopped: boolean;
  isDone(task: BoardTask): boolean;
  /** Whether the task is still in the file. */
  isListed(task: BoardTask): boolean;
  /** Earlier `isolated` tasks that name a file which this one names. To run beside them would risk a conflict. */
  sharesFilesWith(task: BoardTask): readonly BoardTask[];
  /** Takes a task from its first attempt to its tick and its commit. Only `isolated` tasks may overlap. Never rejects. */
  work(task: BoardTask, steps: TaskSteps): Promise<TaskOutcome>;
  /** Call once all work has ended. It reports what is left, and rejects if anything failed. */
  close(): Promise<TasksDone>;
}

export interface BoardTask extends Readonly<ParsedTask> {
  /** Its place in the list, which is unique. Ids may repeat. A group has a number past the end of the list. */
  readonly index: number;
  /** Set for a group, which takes the place of these tasks. */
  readonly members?: readonly (ParsedTask & { index: number })[];
  /** Whether this run is to do it, it waits for a person, `skip` or the list leaves it out, or it is done or not selected. */
  readonly plan: 'run' | 'wait' | 'skip' | 'none';
  /** The tasks of this run that it depends on. */
  readonly needs: readonly BoardTask[];
  /** It works in a worktree, and not in the user's folder. */
  readonly isolated: boolean;
  /** The run that this one resumes or replays began it. */
  readonly hasBegun: boolean;
}

/** The three steps of an attempt. */
export interface TaskSteps {
  /** `changedFiles` are those that earlier attempts left changed. `model` is the input's `escalateModel`, on the last attempt. */
  code(
    attempt: Attempt & { feedback?: string; changedFiles?: string[]; model?: string },
  ): Promise<CodingResult>;
  /** Runs after `code`, and for an isolated task again on the merged files. */
  check(): Promise<Rejection | undefined>;
  /** `readDiff` gives the task's changes over all attempts: '' for none, and undefined where git cannot tell. */
  review(
    attempt: Attempt & { summary: string; readDiff(): Promise<string | undefined> },
  ): Promise<Rejection | undefined>;
}

export interface Attempt {
  /** The task, with the words that it has now. */
  task: ParsedTask;
  /** The input's `background`, and the task's heading and parents. */
  context: string;
  /** The list's preamble, and the prose under the task's heading. */
  notes?: string;
}

/** Why an attempt is not accepted. */
export interface Rejection {
  /** The next attempt gets this as its feedback. */
  problem: string;
  /** Later tasks would meet the same problem. If this was the last attempt, the run stops. */
  stopsRun?: boolean;
  /** Only for `check`: the board runs the setup if that may help, but accepts the attempt even if it does not. */
  isTolerated?: boolean;
}

/**
 * A task is `held` if one that it needs has failed, or it has been given subtasks. It is `waiting` or `skipped` if an
 * edit of the list has made it so, and `late` if the budget's `until` kept it from starting.
 */
export type TaskOutcome =
  | { status: 'passed'; summary: string }
  | { status: 'failed' | 'held' | 'waiting' | 'cancelled' | 'deleted' | 'skipped' | 'late' };
