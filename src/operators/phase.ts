import type { Observable } from 'rxjs';
import type { Draft } from '../events/HarnessEvent';
import type { Run } from '../events/Scope';
import { scoped } from '../events/scoped';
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
export const phase: Awaitable<PhaseOptions> = phaseOf(undefined);

/** The `phase` operator of one run, or of whichever run it is used in. @internal */
export function phaseOf(run: Run | undefined): Awaitable<PhaseOptions> {
  return awaitable(
    <T>(name: string, { cwd }: PhaseOptions = {}) =>
      (source: Observable<T>) =>
        scoped(
          run,
          { kind: 'phase', name, cwd },
          {
            start: (scope) => scope.publish({ type: 'phase', topic: 'phase:start', status: 'start', name }),
            work: () => source,
            end: (scope, outcome) =>
              scope.publish({ type: 'phase', topic: `phase:${outcome.status}`, name, ...outcome } as Draft),
          },
        ),
  );
}
