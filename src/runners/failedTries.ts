// What the runners that make one call in several tries have in common.
import { map, type MonoTypeOperatorFunction } from 'rxjs';
import type { RunnerEvent, Usage } from '../events/RunnerEvent';
import { currentScope } from '../scope/Scope';
import { addUsage, type AgentRequest } from './Runner';

/** The request for the next try, which may spend only what the failed tries have left. */
export function withBudgetLeft(request: AgentRequest, wasted: Usage | undefined): AgentRequest {
  const { maxCostUsd } = request;
  return maxCostUsd && wasted?.costUsd ? { ...request, maxCostUsd: maxCostUsd - wasted.costUsd } : request;
}

/** Adds what the failed tries used to the reply. */
export function addToReply(wasted: () => Usage | undefined): MonoTypeOperatorFunction<RunnerEvent> {
  return map((event) =>
    event.kind === 'session_end' && wasted() ? { ...event, usage: addUsage(wasted(), event.usage) } : event,
  );
}

/** Adds what the failed tries used to the error that ends the call. */
export function addToError<E extends { usage?: Usage }>(wasted: Usage | undefined, error: E): E {
  return wasted ? Object.assign(error, { usage: addUsage(wasted, error.usage) }) : error;
}

/** Gives a function that works in the scope that is current now. A virtual timer does not carry it into its callback. */
export function keepScope(): <T>(work: () => T) => T {
  const scope = currentScope();
  return (work) => (scope ? scope.enter(work) : work());
}
