import type { Question } from '../events/HarnessEvent';
import { forShell } from '../process/shellQuoted';
import type { Journal } from '../recording/Journal';
import { readWithEarlier } from '../recording/loadForResume';

/** The questions that a run has left open. */
export function listOpenQuestions({ recording }: Journal): Question[] {
  const questions = readWithEarlier(recording, { mayBeBlank: true }).questions.usableIn('resume');
  return [...questions.values()].flatMap(({ start, end }) => (end ? [] : start));
}

export function formatAnswerLines(journal: Journal): string[] {
  return listOpenQuestions(journal).map(({ id }) => `To go on: harness answer ${forShell(id)} ANSWER`);
}
