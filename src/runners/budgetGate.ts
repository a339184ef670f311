import { Subject, take } from 'rxjs';
import { callKind } from '../events/callKinds';
import { HarnessError } from '../events/HarnessError';
import { addToTally, type Tally } from '../events/Tally';
import { status } from '../scope/publish';
import type { Run } from '../scope/Run';
import type { Scope } from '../scope/Scope';
import type { AgentRequest } from './Runner';

/** Limits for a whole run, its earlier parts included when it is resumed. Once an amount is reached, no call starts. */
export interface Budget {
  usd?: number;
  /** Input and output together. */
  tokens?: number;
  /** Narration does not count. */
  calls?: number;
  /** No task starts after this time. Those in flight finish, with all their calls. */
  until?: Date;
}

/** The key of where a runner says that its program counts too few tokens. Only a budget of tokens passes that on. */
export const uncountedTokensKey = (): Subject<string> => new Subject();

/** Admits calls while the budget lasts, and tells each one how many dollars are left. */
export function budgetGate(
  run: Run,
  { usd = Infinity, tokens = Infinity, calls = Infinity }: Budget,
  spentEarlier: Tally,
): (request: AgentRequest, scope: Scope) => AgentRequest {
  const admitted = new Set<string>();
  let spent = spentEarlier;
  let started = spentEarlier.calls;
  let warned = false;

  const uncounted$ = run.get(uncountedTokensKey);
  if (tokens < Infinity)
    uncounted$.pipe(take(1)).subscribe((problem) => {
      const message = `${problem}, so the budget of ${tokens} tokens cannot limit it. Limit the calls instead (--max-calls).`;
      run.root.enter(() => status(message, { importance: 'critical' }));
    });

  run.bus.events$.subscribe((event) => {
    if (event.topic !== 'agent:session_end' || !admitted.delete(event.metadata.spanId)) return;
    spent = addToTally(spent, event);
    if (warned || usd === Infinity || event.error || event.usage?.costUsd !== undefined) return;
    // Narration has a limit of its own, and must not use up the one warning.
    if (!callKind(event).isCounted) return;
    warned = true;
    const remedy = `Limit the calls instead (--max-calls)${event.usage ? ', or the tokens (budget.tokens)' : ''}.`;
    const message = `The ${event.agent} reports no cost, so the budget of $${usd} cannot limit it. ${remedy}`;
    run.root.enter(() => status(message, { importance: 'critical' }));
  });

  return (request, scope) => {
    const { isCounted } = callKind(request);
    const used = spent.inputTokens + spent.outputTokens;
    if (spent.costUsd >= usd)
      throw budgetReached(`$${usd}`, `$${+spent.costUsd.toFixed(4)} is spent`, '--budget');
    if (used >= tokens) throw budgetReached(`${tokens} tokens`, `${used} are used`, 'budget.tokens');
    if (isCounted && started >= calls)
      throw budgetReached(`${calls} ${calls === 1 ? 'call' : 'calls'}`, `${started} made`, '--max-calls');
    if (isCounted) started++;
    admitted.add(scope.metadata.spanId);
    if (usd === Infinity) return request;
    const left = Number((usd - spent.costUsd).toPrecision(6));
    return { ...request, maxCostUsd: Math.min(request.maxCostUsd ?? Infinity, left) };
  };
}

function budgetReached(limit: string, used: string, option: string): HarnessError {
  const message = `The budget of ${limit} is reached: ${used}. Resume with a higher ${option}.`;
  return new HarnessError('BUDGET_REACHED', message);
}
