// The commands that reach a live run from another terminal.
import { Command } from 'commander';
import { isListening, sendToRun } from '../channel/sendToRun';
import { HarnessError } from '../events/HarnessError';
import type { Command as RunCommand } from '../events/HarnessEvent';
import { Journal } from '../recording/Journal';
import { readRun } from '../report';
import { excerpt } from '../sinks/printable';
import { joinWords } from './flagValues';
import { say } from './say';

export function steerCommand(): Command {
  return new Command('steer')
    .passThroughOptions()
    .description('give advice to a running or waiting task')
    .argument('<task>', 'the id of a running or waiting task')
    .argument('<text...>')
    .action((task: string, words: string[]) => {
      const journal = requireLiveRun();
      const taskId = findTaskId(journal, task);
      return send(journal, { kind: 'steer', taskId, text: joinWords(words) }, `${taskId} gets the advice.`);
    });
}

export function skipCommand(): Command {
  return new Command('skip')
    .description('stop a task or keep it from starting; it stays open')
    .argument('<task>', 'the id of a running or waiting task')
    .action((task: string) => {
      const journal = requireLiveRun();
      const taskId = findTaskId(journal, task);
      const isFlow = journal.load().command === 'flow';
      const then = isFlow
        ? 'The run goes on if the workflow catches the error CANCELLED.'
        : 'The run goes on.';
      return send(
        journal,
        { kind: 'cancel', taskId },
        `${taskId} is skipped. ${then} A resume would try it again.`,
      );
    });
}

export function pauseCommand(): Command {
  return new Command('pause')
    .description('let the calls in flight end, and start no other')
    .action(() =>
      send(requireLiveRun(), { kind: 'pause' }, 'The run starts no further call until `harness continue`.'),
    );
}

export function continueCommand(): Command {
  return new Command('continue')
    .description('end a pause')
    .action(() => send(requireLiveRun(), { kind: 'continue' }, 'The run goes on.'));
}

async function send(journal: Journal, command: RunCommand, confirmation: string): Promise<void> {
  await sendToRun(journal.folder, command);
  say(confirmation);
}

function requireLiveRun(): Journal {
  const journal = Journal.list(process.cwd()).findLast(({ folder }) => isListening(folder));
  if (journal) return journal;
  const message = `No run is at work in ${process.cwd()}. Go to the folder of the run, or see \`harness runs\`.`;
  throw new HarnessError('INVALID_USAGE', message);
}

/** The id of the running or waiting task that the user means, in whatever letter case. */
function findTaskId(journal: Journal, typed: string): string {
  const { tasks } = readRun(journal).overview;
  const open = tasks.flatMap(({ id, state }) => (state === 'running' || state === 'pending' ? id : []));
  const found = open.includes(typed) ? typed : open.find((id) => id.toLowerCase() === typed.toLowerCase());
  if (found !== undefined) return found;
  const choices = open.length > 0 ? `These are: ${excerpt(open.join(', '), 200)}` : 'None is.';
  throw new HarnessError('INVALID_USAGE', `No task "${typed}" is running or still to start. ${choices}`);
}
