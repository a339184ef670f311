import { Command } from 'commander';
import { isListening, sendToRun } from '../channel/sendToRun';
import { HarnessError } from '../events/HarnessError';
import { tryRead } from '../process/tryRead';
import { Journal } from '../recording/Journal';
import { joinWords } from './flagValues';
import { resumeRun } from './resumeCommand';
import { say } from './say';

export function answerCommand(): Command {
  return new Command('answer')
    .passThroughOptions()
    .description('answer a question; a parked run is resumed')
    .argument('<id>', 'the id of the question')
    .argument('<text...>', 'text, yes or no, or JSON')
    .option('--run <run>', 'a parked run, before <id>; default: the latest that asks')
    .action((id: string, words: string[], { run }: { run?: string }) => answer(id, joinWords(words), run));
}

async function answer(id: string, text: string, run?: string): Promise<void> {
  const journal = findAskingRun(id, run);
  const command = { kind: 'answer', id, value: text, typed: true } as const;
  if (!isListening(journal.folder)) return resumeRun(journal, { answer: command });
  await sendToRun(journal.folder, command);
  say('The run has the answer.');
}

function findAskingRun(id: string, run?: string): Journal {
  const cwd = process.cwd();
  const journals = run === undefined ? Journal.list(cwd) : [Journal.find(cwd, run)];
  const asks = (journal: Journal): boolean =>
    !journal.isComplete() && journal.listOpenQuestions().some((one) => one.id === id || one.key === id);
  const asking = journals.findLast((journal) => tryRead(() => asks(journal)));
  if (!asking) {
    const message = `No run in ${cwd} waits for an answer to "${id}". \`harness status [run]\` lists a run's open questions.`;
    throw new HarnessError('INVALID_USAGE', message);
  }
  // An answer that is typed twice must not wake a run that was given up long ago.
  const isOutdated = journals.some(
    (later) => later.id > asking.id && tryRead(() => later.hasSameCommand(asking)),
  );
  if (!isOutdated || isListening(asking.folder)) return asking;
  const message = `Only the run ${asking.id} waits for "${id}", and its workflow has been run again since. To answer it anyway, put --run ${asking.id} before the id.`;
  throw new HarnessError('INVALID_USAGE', message);
}
