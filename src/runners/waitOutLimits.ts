import { asyncScheduler, defer, map, Observable, retry, timer } from 'rxjs';
import { callKind } from '../events/callKinds';
import { codeOf, type ErrorCode, HarnessError } from '../events/HarnessError';
import type { RunnerEvent, Usage } from '../events/RunnerEvent';
import { rule, validate } from '../options/validate';
import { status } from '../scope/publish';
import { currentScope } from '../scope/Scope';
import { kindOf, problemOf } from './failures';
import type { AgentRequest, Runner } from './Runner';

const FIRST_WAIT_MS = 5000;
const LONGEST_GUESS_MS = 15 * 60_000;
/** Far below what a timer can hold. If the limit lasts longer, the agent says so again. */
const LONGEST_WAIT_MS = 7 * 24 * 3_600_000;

/** Longer than the five hours after which a subscription's limit resets. */
const PATIENCE_MS = 6 * 3_600_000;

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
  validate(
    { patienceMs },
    { patienceMs: rule('milliseconds, or 0 for no limit', (value) => Number(value) >= 0) },
  );
  return waitOut(runner, isPassing, Number(patienceMs) || Infinity);
}

/** `waitOutLimits`, except that a usage limit fails the call, for its caller to decide on. */
export function waitOutOutages(runner: Runner): Runner {
  return waitOut(runner, (code) => isPassing(code) && code !== 'AGENT_RATE_LIMITED', PATIENCE_MS);
}

function isPassing(code: string): boolean {
  return kindOf(code) === 'passing';
}

function waitOut(runner: Runner, waitsFor: (code: string) => boolean, patienceMs: number): Runner {
  const waiting: Runner = (request) =>
    callKind(request).waitsOutLimits
      ? defer(() => patiently(runner, request, waitsFor, patienceMs))
      : runner(request);
  return Object.assign(waiting, { narratorModel: runner.narratorModel });
}

function patiently(
  runner: Runner,
  request: AgentRequest,
  waitsFor: (code: string) => boolean,
  patienceMs: number,
): Observable<RunnerEvent> {
  // A virtual timer brings no scope with it.
  const scope = currentScope();
  const inScope = <T>(work: () => T): T => (scope ? scope.enter(work) : work());
  let wasted: Usage | undefined;
  /** When the failures with no named end began, and how many there have been. */
  let unnamed: { since: number; count: number } | undefined;

  const try$ = new Observable<RunnerEvent>((subscriber) => {
    const { maxCostUsd } = request;
    const next =
      maxCostUsd && wasted?.costUsd ? { ...request, maxCostUsd: maxCostUsd - wasted.costUsd } : request;
    return inScope(() => runner(next).subscribe(subscriber));
  });
  return try$.pipe(
    retry({
      delay(error: HarnessError) {
        if (!waitsFor(codeOf(error) ?? ''))
          throw wasted ? Object.assign(error, { usage: sum(wasted, error.usage) }) : error;
        wasted = sum(wasted, error.usage);
        const trouble = `The ${request.agent} ${problemOf(error.code)}`;
        const giveUp = (code: ErrorCode, why: string): HarnessError =>
          new HarnessError(code, `${trouble}, and ${why}`, { cause: error, usage: wasted });
        if ((wasted?.costUsd ?? 0) >= (request.maxCostUsd ?? Infinity))
          throw giveUp(
            'BUDGET_REACHED',
            'has spent what was left of the budget. Resume with a higher --budget.',
          );

        const now = asyncScheduler.now();
        let wait = Math.min(Number(error.until) - now, LONGEST_WAIT_MS);
        if (wait > 0) unnamed = undefined;
        else {
          unnamed ??= { since: now, count: 0 };
          const left = unnamed.since + patienceMs - now;
          if (left <= 0) {
            const why = `has waited in vain since ${timeOf(unnamed.since)}. Resume when that has passed, or raise --patience.`;
            throw giveUp('AGENT_UNAVAILABLE', `${why} The last error: ${error.message}`);
          }
          wait = Math.min(FIRST_WAIT_MS * 2 ** unnamed.count++, LONGEST_GUESS_MS, left);
        }
        const until = new Date(now + wait);
        inScope(() => status(`${trouble}, and waits until ${timeOf(until)}.`, { until }));
        return timer(wait);
      },
    }),
    map((event) =>
      event.kind === 'session_end' && wasted ? { ...event, usage: sum(wasted, event.usage) } : event,
    ),
  );
}

function timeOf(time: Date | number): string {
  return new Date(time).toLocaleString('sv');
}

function sum(a: Usage | undefined, b: Usage | undefined): Usage | undefined {
  if (!a || !b) return a ?? b;
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    ...((a.costUsd ?? b.costUsd) !== undefined && { costUsd: (a.costUsd ?? 0) + (b.costUsd ?? 0) }),
  };
}
