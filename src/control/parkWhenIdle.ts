import { debounce, filter, merge } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import { ofType } from '../operators/ofType';
import { waitOnAnyClock } from '../operators/waitOnAnyClock';
import type { Run } from '../scope/Run';
import { pendingWorkKey } from '../steps/PendingWork';
import { recordingPathsKey } from '../steps/Recording';
import { type OpenQuestion, questionsKey, reportUnused } from './Questions';

/** How long an idle resume gets to reach a question whose answer has been sent already. */
const TIME_TO_REACH_QUESTION_MS = 10_000;

/** Ends the run with `AWAITING_INPUT` once it has an open question, and nothing in flight. */
export function parkWhenIdle(run: Run): void {
  const { open, earlyAnswers } = run.get(questionsKey);
  const changed$ = merge(
    run.bus.events$.pipe(
      ofType('harness:question', 'harness:answer', 'agent:session_end', 'validation:complete'),
    ),
    run.get(pendingWorkKey).ended$,
  );
  const parking = changed$
    .pipe(
      filter(() => open.size > 0),
      // The end of one call often starts the next, and a handler may be about to answer.
      debounce(() => waitOnAnyClock(earlyAnswers.size > 0 ? TIME_TO_REACH_QUESTION_MS : 0)),
      filter(() => open.size > 0 && !hasWorkInFlight(run, [...open])),
    )
    .subscribe(() => {
      for (const { command } of earlyAnswers.values())
        run.root.enter(() => reportUnused(`The run parks before it reaches the question "${command.id}"`));
      run.root.cancel(awaitingInput(run, [...open]));
    });
  run.onClose(() => parking.unsubscribe());
}

function hasWorkInFlight(run: Run, questions: OpenQuestion[]): boolean {
  const blocked = new Set(questions.flatMap(({ blocks }) => blocks));
  return (
    questions.some(({ until }) => until && until <= run.now()) ||
    [...run.get(pendingWorkKey).items].some((item) => !blocked.has(item)) ||
    [...run.root.descendants()].some(({ options }) => options.kind === 'call' || options.kind === 'check')
  );
}

function awaitingInput(run: Run, questions: OpenQuestion[]): HarnessError {
  const [path] = run.get(recordingPathsKey);
  const ids = questions.map(({ id }) => JSON.stringify(id)).join(', ');
  const remedy = path
    ? `Resume it from ${path}, and send the answer.`
    : 'To go on from here later, run it with the record option.';
  return new HarnessError('AWAITING_INPUT', `The run waits for an answer to ${ids}. ${remedy}`);
}
