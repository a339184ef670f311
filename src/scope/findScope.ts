import { HarnessError } from '../events/HarnessError';
import type { Run } from './Run';
import { currentScope, OWNER, type Scope } from './Scope';

/** An RxJS subscriber, as far as we read it: each one feeds its `destination`. */
interface ChainedSubscriber {
  destination?: ChainedSubscriber | null;
  [OWNER]?: Scope;
}

/** The run that each agent was made for. It is no member of the agent, whose class is the user's and may be frozen. */
export const agentRuns = new WeakMap<object, Run>();

/** The key of a run's open phases, in the order in which they started. */
export const openPhasesKey = (): Scope[] => [];

/**
 * The scope in which new work belongs, if a run has started.
 *
 * It tries, in order: the scope downstream of the subscriber, the async context, the latest open phase of `run`, and
 * its root. The subscriber comes first because a `Subject` or a virtual timer fires from outside the run, or from
 * another task: work subscribed upstream of `task()` is that task's, whoever triggered it.
 */
export function findScope(run?: Run, subscriber?: object): Scope | undefined {
  let link = subscriber as ChainedSubscriber | null | undefined;
  while (link && !link[OWNER]) link = link.destination;

  let scope = link?.[OWNER];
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
