// The commands that reach a run from another terminal.
import { Command } from 'commander';
import { isListening, sendToRun } from '../channel/sendToRun';
import { HarnessError } from '../events/HarnessError';
import type { Command as RunCommand } from '../events/HarnessEvent';
import { tryRead } from '../process/isRunAlive';
import { Journal } from '../recording/Journal';
import { readRun } from '../report';
import { excerpt } from '../sinks/printable';
import { listOpenQuestions } from './formatAnswerLines';
import { resumeRun } from './resumeCommand';
import { say } from './say';

export function steerCommand(): Command {
  return new Command('steer')
    .passThroughOptions()
    .description('give advice to a running or waiting task')
    .argument('<task>', 'the id of a running or waiting task')
    .argument('<text...>')
    .action((task: string, words: string[]) => {
      const taskId = findTaskId(task);
      return send({ kind: 'steer', taskId, text: words.join(' ') }, `${taskId} gets the advice.`);
    });
}

export function skipCommand(): Command {
  return new Command('skip')
    .description('stop a task or keep it from starting; it stays open')
    .argument('<task>', 'the id of a running or waiting task')
    .action((task: string) => {
      const taskId = findTaskId(task);
      const isFlow = requireLiveRun().load().command === 'flow';
      const then = isFlow
        ? 'The run goes on if the workflow catches the error CANCELLED.'
        : 'The run goes on.';
      return send({ kind: 'cancel', taskId }, `${taskId} is skipped. ${then} A resume would try it again.`);
    });
}

export function pauseCommand(): Command {
  return new Command('pause')
    .description('let the calls in flight end, and start no other')
    .action(() => send({ kind: 'pause' }, 'The run starts no further call until `harness continue`.'));
}

export function continueCommand(): Command {
  return new Command('continue')
    .description('end a pause')
    .action(() => send({ kind: 'continue' }, 'The run goes on.'));
}

export function answerCommand(): Command {
  return new Command('answer')
    .passThroughOptions()
    .description('answer a question; a parked run is resumed')
    .argument('<id>', 'the id of the question')
    .argument('<text...>', 'text, yes or no, or JSON')
    .option('--run <run>', 'a parked run, before <id>; default: the latest that asks')
    .action((id: string, words: string[], { run }: { run?: string }) => answer(id, words.join(' '), run));
}

async function send(command: RunCommand, confirmation: string, journal = requireLiveRun()): Promise<void> {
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
function findTaskId(typed: string): string {
  const { tasks } = readRun(requireLiveRun()).overview;
  const open = tasks.flatMap(({ id, state }) => (state === 'running' || state === 'pending' ? id : []));
  const found = open.includes(typed) ? typed : open.find((id) => id.toLowerCase() === typed.toLowerCase());
  if (found !== undefined) return found;
  const choices = open.length > 0 ? `These are: ${excerpt(open.join(', '), 200)}` : 'None is.';
  throw new HarnessError('INVALID_USAGE', `No task "${typed}" is running or still to start. ${choices}`);
}

async function answer(id: string, text: string, run?: string): Promise<void> {
  const command = { kind: 'answer', id, value: text, typed: true } as const;
  const candidates = run === undefined ? Journal.list(process.cwd()) : [Journal.find(process.cwd(), run)];
  const isAsked = (journal: Journal): boolean =>
    !journal.isComplete() && listOpenQuestions(journal).some((one) => one.id === id || one.key === id);
  const asking = candidates.findLast((journal) => tryRead(() => isAsked(journal)));
  if (asking && isListening(asking.folder)) return send(command, 'The run has the answer.', asking);
  if (asking) return resumeRun(asking, { answer: command });
  const message = `No run in ${process.cwd()} waits for an answer to "${id}". \`harness status [run]\` lists a run's open questions.`;
  throw new HarnessError('INVALID_USAGE', message);
}
