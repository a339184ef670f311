import { asyncScheduler, defer, map, Observable, retry, timer } from 'rxjs';
import { codeOf, HarnessError } from '../events/HarnessError';
import type { RunnerEvent, Usage } from '../events/RunnerEvent';
import { currentScope } from '../events/Scope';
import { status } from '../events/status';
import { NARRATOR } from '../events/Tally';
import type { AgentRequest, Runner } from './Runner';

const FIRST_WAIT_MS = 5000;
const LONGEST_GUESS_MS = 15 * 60_000;
/** Far below what a timer can hold. If the limit lasts longer, the agent says so again. */
const LONGEST_WAIT_MS = 7 * 24 * 3_600_000;

const REASONS = new Map([
  ['AGENT_RATE_LIMITED', 'has reached a usage limit'],
  ['AGENT_OVERLOADED', 'found its service overloaded'],
]);

/**
 * Waits out usage limits and overload inside the call, so that they use up no retry. Each wait is a
 * `harness:status` with `until`: the end that the agent named, or else 5 s, doubling up to 15 minutes.
 *
 * @example
 * Workflow.create(input, { runner: waitOutLimits(shellRunner('claude')) })
 */
export function waitOutLimits(runner: Runner): Runner {
  // Narration must never hold the work up.
  const waiting: Runner = (request) =>
    request.agent === NARRATOR ? runner(request) : defer(() => patiently(runner, request));
  return Object.assign(waiting, { narratorModel: runner.narratorModel });
}

function patiently(runner: Runner, request: AgentRequest): Observable<RunnerEvent> {
  // A virtual timer brings no scope with it.
  const scope = currentScope();
  const inScope = <T>(work: () => T): T => (scope ? scope.enter(work) : work());
  let wasted: Usage | undefined;

  const try$ = new Observable<RunnerEvent>((subscriber) => {
    const { maxCostUsd } = request;
    const next =
      maxCostUsd && wasted?.costUsd ? { ...request, maxCostUsd: maxCostUsd - wasted.costUsd } : request;
    return inScope(() => runner(next).subscribe(subscriber));
  });
  return try$.pipe(
    retry({
      delay(error: HarnessError, count) {
        const reason = REASONS.get(codeOf(error) ?? '');
        if (!reason) throw wasted ? Object.assign(error, { usage: sum(wasted, error.usage) }) : error;
        wasted = sum(wasted, error.usage);
        if ((wasted?.costUsd ?? 0) >= (request.maxCostUsd ?? Infinity)) {
          const message = `The ${request.agent} ${reason}, and has spent what was left of the budget. Resume with a higher --budget.`;
          throw Object.assign(new HarnessError('BUDGET_REACHED', message, { cause: error }), {
            usage: wasted,
          });
        }

        const now = asyncScheduler.now();
        const named = Number(error.until) - now;
        const wait =
          named > 0
            ? Math.min(named, LONGEST_WAIT_MS)
            : Math.min(FIRST_WAIT_MS * 2 ** (count - 1), LONGEST_GUESS_MS);
        const until = new Date(now + wait);
        inScope(() =>
          status(`The ${request.agent} ${reason}, and waits until ${until.toLocaleString('sv')}.`, { until }),
        );
        return timer(wait);
      },
    }),
    map((event) =>
      event.kind === 'session_end' && wasted ? { ...event, usage: sum(wasted, event.usage) } : event,
    ),
  );
}

function sum(a: Usage | undefined, b: Usage | undefined): Usage | undefined {
  if (!a || !b) return a ?? b;
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    ...((a.costUsd ?? b.costUsd) !== undefined && { costUsd: (a.costUsd ?? 0) + (b.costUsd ?? 0) }),
  };
}
