// The one door through which anything from outside enters a run.
import { inspect } from 'node:util';
import { HarnessError } from '../events/HarnessError';
import type { Command } from '../events/HarnessEvent';
import { status } from '../scope/publish';
import type { Run } from '../scope/Run';
import { sourceRecordingKey } from '../steps/Recording';
import { pauseKey } from './Pause';
import { questionsKey } from './Questions';
import { taskCommandsKey } from './TaskCommands';

/** The text fields of each kind of command. */
const TEXT_FIELDS: Record<Command['kind'], readonly string[]> = {
  answer: ['id'],
  steer: ['taskId', 'text'],
  cancel: ['taskId'],
  pause: [],
  continue: [],
};

/** Gives a copy of a command with its own fields and no others. Refuses anything that is no command. */
export function toCommand(given: unknown): Command {
  const fields = Object(given) as Record<string, unknown>;
  const kind = fields.kind as Command['kind'];
  const refuse = (problem: string): never => {
    throw new HarnessError('INVALID_USAGE', `${inspect(given, { depth: 0 })} is no command: ${problem}.`);
  };
  if (!Object.hasOwn(TEXT_FIELDS, kind))
    refuse(`make it an object whose kind is one of ${Object.keys(TEXT_FIELDS).join(', ')}`);
  const command: Record<string, unknown> = { kind };
  for (const name of TEXT_FIELDS[kind]) {
    const text = (command[name] = fields[name]);
    if (typeof text !== 'string' || text.trim() === '') refuse(`give it text as its ${name}`);
  }
  if (kind === 'answer')
    Object.assign(command, { value: fields.value }, fields.typed === true && { typed: true });
  return command as Command;
}

/** Carries out a command. One that names nothing open changes nothing, and a status says so. */
export function carryOut(run: Run, command: Command): void {
  // A replay repeats the recorded commands. Only a question that has changed needs a new one.
  const isReplay = run.get(sourceRecordingKey)?.mode === 'replay';
  if (run.root.closed || (isReplay && command.kind !== 'answer')) return;
  const problem = dispatch(run, command);
  // A control that sends on every event would reply to each report with another such command.
  const cause = run.bus.eventInDelivery;
  if (!problem || isReplay || (cause?.topic === 'harness:status' && cause.refused)) return;
  run.root.enter(() =>
    status(`The command "${command.kind}" changed nothing: ${problem}.`, { refused: command }),
  );
}

/** Returns why the command cannot be accepted, if it cannot. */
function dispatch(run: Run, command: Command): string | undefined {
  switch (command.kind) {
    case 'answer':
      return run.get(questionsKey).answer(command);
    case 'steer':
      return run.get(taskCommandsKey).steer(command);
    case 'cancel':
      return run.get(taskCommandsKey).cancel(command);
    default:
      return run.get(pauseKey).set(command);
  }
}
