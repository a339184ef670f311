// Exports whose code loads when they are first called, so that importing the package stays quick.
import type { Observable } from 'rxjs';
import type { CodingInput } from './board/CodingInput';
import type { TaskBoard } from './board/TaskBoard';
import { awaited, type Work } from './scope/body';
import type { Intent } from './request/intent/classifyIntent';
import type { TaskList } from './tasks/ParsedTask';
import type { CheckOptions } from './workspace/check';
import type { WorktreeContext } from './workspace/inWorktree';
import type { WorktreeOptions } from './workspace/WorktreeOptions';
import type { CheckResult } from './workspace/runShell';

/**
 * Runs a line of shell in the enclosing task's directory, between two `validation` events. A command
 * that fails is a result, not an error. A resumed or replayed run gets the recorded result.
 *
 * @example
 * agents.coder.execute$(ticket).pipe(concatMap(() => check$('npm test')), task(ticket.id))
 */
export function check$(command: string, options?: CheckOptions): Observable<CheckResult> {
  return (require('./workspace/check') as typeof import('./workspace/check')).check$(command, options);
}

/** `check$`, awaited. */
export function check(command: string, options?: CheckOptions): Promise<CheckResult> {
  return awaited(check$(command, options));
}

/**
 * Runs `body` in a private checkout of the present files, then merges its changes back. On a conflict
 * it runs again, on the merged files. If it fails, its changes are kept as a patch, which a status names.
 *
 * @example
 * await Promise.all(tickets.map((t) => task(t.id, () => inWorktree(() => agents.coder.execute(t)))));
 */
export function inWorktree<T>(
  body: (context: WorktreeContext) => Work<T>,
  options?: WorktreeOptions<T>,
): Promise<T> {
  return (require('./workspace/inWorktree') as typeof import('./workspace/inWorktree')).inWorktree(
    body,
    options,
  );
}

/**
 * Commits what `work` changes, on the present branch, once it has succeeded. What was uncommitted or
 * staged stays so. A resumed run commits once, and a replay not at all.
 *
 * @example
 * await withCommit(ticket.title, () => agents.coder.execute(ticket));
 */
export function withCommit<T>(message: string, work: () => T | Promise<T>): Promise<T> {
  return (require('./workspace/PendingCommit') as typeof import('./workspace/PendingCommit')).withCommit(
    message,
    work,
  );
}

/**
 * Opens a task list for the present run, as `codingWorkflow` does. `list` is what the Parser read from `input.tasksPath`.
 *
 * @example
 * const board = await openTaskBoard(await agents.parser.parseFile(input.tasksPath), input);
 * for (const task of board.tasks) if (task.plan === 'run' && board.failures === 0) await board.work(task, steps);
 * return board.close();
 */
export function openTaskBoard(list: TaskList, input: CodingInput): Promise<TaskBoard> {
  return (require('./board/openTaskBoard') as typeof import('./board/openTaskBoard')).openTaskBoard(
    list,
    input,
  );
}

/** Whether a request asks for a change or for an answer, by rules and with no model. When unsure, it is ambiguous. */
export function classifyIntent(text: string): Intent {
  const rules =
    require('./request/intent/classifyIntent') as typeof import('./request/intent/classifyIntent');
  return rules.classifyIntent(text);
}
