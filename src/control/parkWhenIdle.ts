import { debounce, filter, merge } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import { ofType } from '../operators/ofType';
import { waitOnAnyClock } from '../operators/waitOnAnyClock';
import type { Run } from '../scope/Run';
import { pendingWorkKey } from '../steps/PendingWork';
import { recordingPathsKey } from '../steps/Recording';
import { type OpenQuestion, questionsKey } from './Questions';

/** Ends the run with `AWAITING_INPUT` once it has an open question, and nothing in flight. */
export function parkWhenIdle(run: Run): void {
  const { open } = run.get(questionsKey);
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
      debounce(() => waitOnAnyClock()),
      filter(() => open.size > 0 && !hasWorkInFlight(run, [...open])),
    )
    .subscribe(() => run.root.cancel(awaitingInput(run, [...open])));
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
