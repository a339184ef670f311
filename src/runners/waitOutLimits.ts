import {
  asyncScheduler,
  catchError,
  defer,
  NEVER,
  Observable,
  raceWith,
  retry,
  throwError,
  timer,
} from 'rxjs';
import { deadlineKey } from '../control/Deadline';
import { callKind } from '../events/callKinds';
import { formatTime } from '../events/formatTime';
import { codeOf, type ErrorCode, HarnessError } from '../events/HarnessError';
import type { RunnerEvent, Usage } from '../events/RunnerEvent';
import { rule, validate } from '../options/validate';
import { status } from '../scope/publish';
import { currentScope } from '../scope/Scope';
import { addToError, addToReply, keepScope, withBudgetLeft } from './failedTries';
import { describeProblem, failureKind } from './failures';
import { addUsage, type AgentRequest, type Runner } from './Runner';

const FIRST_WAIT_MS = 5000;
const LONGEST_BACKOFF_MS = 15 * 60_000;
/** Far below what a timer can hold. If the limit lasts longer, the agent says so again. */
const LONGEST_WAIT_MS = 7 * 24 * 3_600_000;
/** Longer than the five hours after which a subscription's limit resets. */
const PATIENCE_MS = 6 * 3_600_000;
const PATIENCE = rule('milliseconds, or 0 for no limit', (value) => Number(value) >= 0);

interface WaitOptions {
  /** How long to wait for a failure whose end nobody has named. Default six hours; 0 is no limit. */
  patienceMs?: number;
}

/**
 * Waits out usage limits, overload and outages inside the call, so that they use up no retry. Each wait is a
 * `harness:status` with `until`: the end that the agent named, or else 5 s, doubling up to 15 minutes. Past its
 * patience, the call fails with `AGENT_UNAVAILABLE`.
 *
 * @example
 * Workflow.create(input, { runner: waitOutLimits(shellRunner('claude')) })
 */
export function waitOutLimits(runner: Runner, { patienceMs = PATIENCE_MS }: WaitOptions = {}): Runner {
  validate({ patienceMs }, { patienceMs: PATIENCE });
  return waitOut(runner, Number(patienceMs) || Infinity);
}

/** `waitOutLimits`, except that a usage limit fails the call, for its caller to decide on. */
export function waitOutOutages(runner: Runner): Runner {
  return waitOut(runner, PATIENCE_MS, 'AGENT_RATE_LIMITED');
}

/** Waits out every temporary failure, but for `except`. */
function waitOut(runner: Runner, patienceMs: number, except?: ErrorCode): Runner {
  const waiting: Runner = (request) =>
    callKind(request).waitsOutLimits
      ? defer(() => callWithWaits(runner, request, patienceMs, except))
      : runner(request);
  return Object.assign(waiting, { narratorModel: runner.narratorModel, isFake: runner.isFake });
}

function callWithWaits(
  runner: Runner,
  request: AgentRequest,
  patienceMs: number,
  except?: ErrorCode,
): Observable<RunnerEvent> {
  const inScope = keepScope();
  let wasted: Usage | undefined;
  /** The current series of failures that name no end time. */
  let backoff: { since: number; count: number } | undefined;

  const try$ = new Observable<RunnerEvent>((subscriber) =>
    inScope(() => runner(withBudgetLeft(request, wasted)).subscribe(subscriber)),
  );
  return try$.pipe(
    retry({
      delay(error: HarnessError) {
        const code = codeOf(error) ?? '';
        if (failureKind(code) !== 'temporary' || code === except) throw addToError(wasted, error);
        wasted = addUsage(wasted, error.usage);
        const problem = `The ${request.agent} ${describeProblem(error.code)}`;
        const giveUp = (finalCode: ErrorCode, why: string): HarnessError =>
          new HarnessError(finalCode, `${problem}, and ${why}`, { cause: error, usage: wasted });
        if ((wasted?.costUsd ?? 0) >= (request.maxCostUsd ?? Infinity)) {
          const why = 'has spent what was left of the budget. Resume with a higher --budget.';
          throw giveUp('BUDGET_REACHED', why);
        }

        const now = asyncScheduler.now();
        let wait = Math.min(Number(error.until) - now, LONGEST_WAIT_MS);
        if (wait > 0) backoff = undefined;
        else {
          backoff ??= { since: now, count: 0 };
          const left = backoff.since + patienceMs - now;
          if (left <= 0) {
            const why = `has waited in vain since ${formatTime(backoff.since)}. Resume when that has passed, or raise --patience.`;
            throw giveUp('AGENT_UNAVAILABLE', `${why} The last error: ${error.message}`);
          }
          wait = Math.min(FIRST_WAIT_MS * 2 ** backoff.count++, LONGEST_BACKOFF_MS, left);
        }
        const until = new Date(now + wait);
        inScope(() => status(`${problem}, and waits until ${formatTime(until)}.`, { until }));
        return timer(wait).pipe(raceWith(inScope(() => tooLate$(wasted))));
      },
    }),
    addToReply(() => wasted),
  );
}

/** Fails when the wait has become pointless: to do a task's first work after the run's deadline would be to start it. */
function tooLate$(wasted: Usage | undefined): Observable<never> {
  const scope = currentScope();
  const passed$ = scope?.run.get(deadlineKey)?.passedBeforeWork$(scope) ?? NEVER;
  return passed$.pipe(catchError((error: HarnessError) => throwError(() => addToError(wasted, error))));
}
