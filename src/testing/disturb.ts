import { concatMap, defer, dematerialize, map, materialize, of, throwError, timer } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import type { Runner } from '../runners/Runner';
import { seededRandom } from './seededRandom';

/** What a seed did to one call. */
export interface Disturbance {
  callId: string;
  delay: number;
  fails: boolean;
}

export interface DisturbOptions {
  seed: number;
  maxDelay: number;
  failureRate: number;
}

/** Delays the end of each call, or fails it before it reaches the runner. Adds what it does to `log`. */
export function disturb(
  runner: Runner,
  { seed, maxDelay, failureRate }: DisturbOptions,
  log: Disturbance[],
): Runner {
  return (request) =>
    defer(() => {
      // Drawn by the call's id, so that a fix elsewhere in the workflow leaves this call as it was.
      const { callId } = request;
      const random = seededRandom(`${seed} ${callId}`);
      // Cubed, for a mix of near ties and long waits.
      const delay = Math.round(maxDelay * random() ** 3);
      const fails = random() < failureRate;
      log.push({ callId, delay, fails });

      const failure = (): Error =>
        new HarnessError('AGENT_FAILED', `Seed ${seed} made the call ${callId} fail.`);
      return (fails ? throwError(failure) : runner(request)).pipe(
        materialize(),
        concatMap((next) =>
          next.kind === 'N' && next.value.kind !== 'session_end'
            ? of(next)
            : timer(delay).pipe(map(() => next)),
        ),
        dematerialize(),
      );
    });
}
