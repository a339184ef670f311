import type { Observable } from 'rxjs';
import type { Draft } from '../events/HarnessEvent';
import { openPhasesKey } from '../scope/findScope';
import type { Run } from '../scope/Run';
import type { Scope } from '../scope/Scope';
import { scoped } from '../scope/scoped';
import { type Awaitable, awaitable } from './awaitable';

export interface PhaseOptions {
  /** Where its agents work, relative to the enclosing directory. */
  cwd?: string;
}

/**
 * Runs its source as a phase: `phase:start` on subscription, then `phase:complete` with the last
 * value, or `phase:failed`. Values, errors and unsubscription pass through unchanged.
 *
 * @example
 * from(tickets).pipe(concatMap(code), phase('Execution'))
 * await phase('Planning', () => agents.planner.plan(prd))
 */
export const phase: Awaitable<PhaseOptions> = bindPhase(undefined);

/** The `phase` operator of one run, or of whichever run it is used in. @internal */
export function bindPhase(run: Run | undefined): Awaitable<PhaseOptions> {
  return awaitable(
    <T>(name: string, { cwd }: PhaseOptions = {}) =>
      (source: Observable<T>) =>
        runPhase(run, { name, cwd }, source),
  );
}

/** `describe` gives more fields for the `phase:start` event. @internal */
export function runPhase<T>(
  run: Run | undefined,
  { name, cwd, describe }: PhaseOptions & { name: string; describe?: (phase: Scope) => object },
  source: Observable<T>,
): Observable<T> {
  return scoped(
    run,
    { kind: 'phase', name, cwd },
    {
      start(scope) {
        scope.run.get(openPhasesKey).push(scope);
        scope.publish(
          { type: 'phase', topic: 'phase:start', status: 'start', name },
          { fields: describe?.(scope) },
        );
      },
      work: () => source,
      end(scope, outcome) {
        const phases = scope.run.get(openPhasesKey);
        phases.splice(phases.lastIndexOf(scope), 1);
        scope.publish({ type: 'phase', topic: `phase:${outcome.status}`, name, ...outcome } as Draft);
      },
    },
  );
}
