import { defer, filter, noop, Observable, take } from 'rxjs';
import { codeOf, HarnessError } from '../events/HarnessError';
import type { RunnerEvent } from '../events/RunnerEvent';
import { validateTimeLimits } from '../options/rules';
import { type AgentRequest, refuseSpentBudget, type Runner } from '../runners/Runner';
import type { CallLimits } from '../runners/timeToStop';
import { requireScope } from '../scope/findScope';
import type { Run } from '../scope/Run';
import { currentScope, type Scope } from '../scope/Scope';
import { Coordinator } from './Coordinator';
import { inOwnRun } from './inOwnRun';
import { RemoteCall } from './RemoteCall';
import { Server } from './Server';

export interface QueueRunnerOptions extends CallLimits {
  /** `redis://[user:password@]host[:port][/db]`, or `rediss://` for TLS. */
  url: string;
  /** How long a call waits for Redis to come back, or for any worker to be there. Default one minute. */
  patienceMs?: number;
}

/**
 * Hands each call to a pool of `harness worker` processes, through BullMQ on Redis.
 *
 * @example
 * Workflow.create(input, { runner: queueRunner({ url: 'redis://build-host:6379' }) })
 */
export function queueRunner({ url, patienceMs = 60_000, ...limits }: QueueRunnerOptions): Runner {
  validateTimeLimits(limits);
  if (!(patienceMs > 0 && patienceMs < 2 ** 31)) {
    throw new HarnessError('INVALID_USAGE', `patienceMs is ${patienceMs}. Give milliseconds, up to 24 days.`);
  }
  const server = new Server(url);
  const coordinatorOf = (run: Run): Coordinator => new Coordinator(server, run);

  const call$ = (request: AgentRequest): Observable<RunnerEvent> =>
    new Observable((subscriber) => {
      refuseSpentBudget(request);
      const scope = requireScope();
      const coordinator = scope.run.get(coordinatorOf);
      const emit = (event: RunnerEvent): void => subscriber.next(event);
      const call = new RemoteCall(coordinator, scope, request, { ...limits, patienceMs }, emit);
      const ended = call.run().then(
        (end) => {
          whenRecorded(scope, () => call.clear());
          subscriber.next(end);
          subscriber.complete();
        },
        async (error: unknown) => {
          // After an outage the job is left as it is, for a resumed run to take up.
          if (codeOf(error) !== 'QUEUE_UNREACHABLE') await call.clear();
          subscriber.error(error);
        },
      );
      scope.hold(coordinator.track(ended));
      return () => call.interrupt();
    });
  return (request) =>
    defer(() => (currentScope() ? call$(request) : inOwnRun(call$(request), request.cwd, request.signal)));
}

/** Until a call's end is in the journal, its result in Redis is the only copy. */
function whenRecorded({ run, metadata, options, closed }: Scope, clear: () => unknown): void {
  if (closed || options.kind !== 'call') return void clear();
  run.bus.events$
    .pipe(
      filter((event) => event.topic === 'agent:session_end' && event.metadata.spanId === metadata.spanId),
      take(1),
    )
    .subscribe(() => (codeOf(run.root.reason) === 'RECORDING_WRITE_FAILED' ? noop() : clear()));
}
