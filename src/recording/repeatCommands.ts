// Sends the commands of a recording into a later run, at the places where they came.
import { concatWith, dematerialize, filter, materialize, NEVER } from 'rxjs';
import { accept } from '../control/accept';
import { toCommand } from '../control/commands';
import { taskCommandsKey, tasksAround } from '../control/TaskCommands';
import type { CommandEvent, HarnessEvent } from '../events/HarnessEvent';
import { waitOnAnyClock } from '../operators/waitOnAnyClock';
import type { Run } from '../scope/Run';
import type { Scope } from '../scope/Scope';
import { endsTaskLater, landmarkNamer, type RecordedCommand } from './RecordedCommands';
import type { RecordedOrder } from './RecordedOrder';

/** A resume gives each task its advice again, as the task starts. It does not pause, and tries a cancelled task again. */
export function resumeCommands(run: Run, steers: readonly RecordedCommand[]): void {
  onLandmarks(run, steers, ({ event }) => repeat(run, event));
}

/** A replay repeats every command. */
export function replayCommands(run: Run, commands: readonly RecordedCommand[], order: RecordedOrder): void {
  const waiting = new Set<CommandEvent>();
  const awaitsCancel = (scope: Scope): boolean =>
    [...waiting].some(({ metadata }) => tasksAround(scope).includes(metadata.taskId ?? ''));

  onLandmarks(run, commands, (command, landmark) => {
    const { event } = command;
    // The recorded answer is not for a question that has changed.
    if (event.kind === 'answer' && !('reused' in landmark)) return;
    if (!endsTaskLater(command)) return repeat(run, event);
    waiting.add(event);
    const turn = order
      .inOrder(event, waitOnAnyClock())
      .subscribe(() => (waiting.delete(event), repeat(run, event)));
    run.onClose(() => turn.unsubscribe());
  });
  // The recorded task was cut short, so the repeated one must not end by itself, or fail for a step that is missing.
  if (commands.some(endsTaskLater)) {
    run.wrapTaskWork = (task, work$) =>
      work$.pipe(
        materialize(),
        filter(() => !awaitsCancel(task)),
        concatWith(NEVER),
        dematerialize(),
      );
  }
}

function onLandmarks(
  run: Run,
  commands: readonly RecordedCommand[],
  send: (command: RecordedCommand, landmark: HarnessEvent) => void,
): void {
  if (commands.length === 0) return;
  const byLandmark = new Map<string | undefined, RecordedCommand[]>();
  for (const command of commands)
    byLandmark.set(command.after.name, [...(byLandmark.get(command.after.name) ?? []), command]);
  const nameLandmark = landmarkNamer();
  run.bus.events$.subscribe((event) =>
    byLandmark.get(nameLandmark(event))?.forEach((command) => send(command, event)),
  );
}

// The recorded steps hold the effect of an answer or a pause, so those are only shown.
function repeat(run: Run, event: CommandEvent): void {
  const command = toCommand(event);
  if (command.kind === 'cancel') run.get(taskCommandsKey).cancel(command);
  else if (command.kind === 'steer') run.get(taskCommandsKey).steer(command);
  else accept(run.root, command);
}
