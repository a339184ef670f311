import { HarnessError } from './HarnessError';
import { currentScope, type Run, type Scope } from './Scope';

/** An RxJS subscriber, as far as we read it: each one feeds its `destination`. */
interface Link {
  destination?: Link | null;
  [OWNER]?: Scope;
}

const OWNER = Symbol('scope');

/** The run for which each agent was made. */
export const homeRuns = new WeakMap<object, Run>();

/** Marks the subscriber through which a scope listens to its work. */
export function claim(subscriber: object, scope: Scope): void {
  (subscriber as Link)[OWNER] = scope;
}

/**
 * The scope in which new work belongs, if there is a run at all.
 *
 * A `Subject` or a virtual timer fires from outside the run, or from some other task, so the pipeline
 * is asked first: work subscribed upstream of `task()` is that task's, whoever triggered it. Then
 * comes the scope of the calling code, and last the open phase of the `run` that the caller knows.
 */
export function findScope(run?: Run, subscriber?: object): Scope | undefined {
  let link = subscriber as Link | null | undefined;
  while (link && !link[OWNER]) link = link.destination;

  let scope = link?.[OWNER];
  if (!scope || (run && scope.run !== run)) scope = currentScope();
  // The handlers of a run inside ours are called in that run's scopes.
  while (scope && run && scope.run !== run) scope = scope.run.madeIn;
  scope ??= run?.openPhases.at(-1) ?? run?.root;
  // A timer or a queue can carry the scope of a task that has since finished well.
  while (scope?.closed && !scope.reason && scope.parent) scope = scope.parent;
  return scope?.run.pending ? undefined : scope;
}

/** `findScope`, for work that cannot do without a run. */
export function scopeOf(run?: Run, subscriber?: object): Scope {
  const scope = findScope(run, subscriber);
  if (scope) return scope;
  throw new HarnessError(
    'INVALID_USAGE',
    'Phases, tasks and agent calls only work inside a run. Use them in the run function of defineHarness(), or start one agent with wrapAgent().',
  );
}
