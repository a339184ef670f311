import type { Question } from '../events/HarnessEvent';
import type { Journal } from '../recording/Journal';
import { readWithEarlier } from '../recording/loadForResume';
import { formatAnswerCommand } from '../report';

/** The questions that a run has left open. */
export function listOpenQuestions({ recording }: Journal): Question[] {
  const questions = readWithEarlier(recording, { mayBeBlank: true }).questions.usableIn('resume');
  return [...questions.values()].flatMap(({ start, end }) => (end ? [] : start));
}

export function formatAnswerLines(journal: Journal): string[] {
  return listOpenQuestions(journal).map(
    (question, _, open) => `To go on: ${formatAnswerCommand(question, open)}`,
  );
}
