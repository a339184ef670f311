import { HarnessError } from '../events/HarnessError';
import { subscribedScope } from './bindSubscribers';
import type { Run } from './Run';
import { currentScope, type Scope } from './Scope';

/** The run that each agent was made for. It is no member of the agent, whose class is the user's and may be frozen. */
export const agentRuns = new WeakMap<object, Run>();

/** The key of a run's open phases, in the order in which they started. */
export const openPhasesKey = (): Scope[] => [];

/**
 * The scope in which new work belongs, if a run has started.
 *
 * It tries, in order: the scope in which `subscriber` was subscribed, the async context, the latest open phase of
 * `run`, and its root. The last two are for a plain callback that is called from outside the run.
 */
export function findScope(run?: Run, subscriber?: object): Scope | undefined {
  let scope = subscribedScope(subscriber);
  if (!scope || (run && scope.run !== run)) scope = currentScope();
  // The handlers of a run inside ours are called in that run's scopes.
  while (scope && run && scope.run !== run) scope = scope.run.outerScope;
  scope ??= run?.get(openPhasesKey).at(-1) ?? run?.root;
  // A timer or a queue can carry the scope of a task that has since succeeded.
  while (scope?.closed && !scope.reason && scope.parent) scope = scope.parent;
  return scope?.started ? scope : undefined;
}

/** `findScope`, for work that cannot do without a run. */
export function requireScope(run?: Run, subscriber?: object): Scope {
  const scope = findScope(run, subscriber);
  if (scope) return scope;
  throw new HarnessError(
    'INVALID_USAGE',
    'Phases, tasks and agent calls only work inside a run. Use them in the run function of defineHarness(), or start one agent with wrapAgent().',
  );
}
