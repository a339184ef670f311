import { defer, filter, ignoreElements, noop, Observable, take, tap } from 'rxjs';
import { codeOf } from '../events/HarnessError';
import type { RunnerEvent } from '../events/RunnerEvent';
import { defineHarness } from '../harness/defineHarness';
import { validateTimeLimits } from '../options/rules';
import { rule, validate } from '../options/validate';
import { type AgentRequest, assertBudgetLeft, type Runner } from '../runners/Runner';
import type { CallLimits } from '../runners/timeToStop';
import type { Work } from '../scope/body';
import { requireScope } from '../scope/findScope';
import type { Run } from '../scope/Run';
import { currentScope, type Scope } from '../scope/Scope';
import { Coordinator } from './Coordinator';
import { RemoteCall } from './RemoteCall';
import { Server } from './Server';

const PATIENCE = rule('milliseconds, up to 24 days', (ms) => Number(ms) > 0 && Number(ms) < 2 ** 31);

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
  validate({ patienceMs }, { patienceMs: PATIENCE });
  const server = new Server(url);
  const createCoordinator = (run: Run): Coordinator => new Coordinator(server, run);

  const call$ = (request: AgentRequest): Observable<RunnerEvent> =>
    new Observable((subscriber) => {
      assertBudgetLeft(request);
      const scope = requireScope();
      const coordinator = scope.run.get(createCoordinator);
      const emit = (event: RunnerEvent): void => subscriber.next(event);
      const call = new RemoteCall(coordinator, scope, request, { ...limits, patienceMs }, emit);
      const ended = call.run().then(
        (end) => {
          whenRecorded(scope, () => call.clear());
          subscriber.next(end);
          subscriber.complete();
        },
        async (error: unknown) => {
          // After an outage the job stays in Redis, so that a resumed run can continue it.
          if (codeOf(error) !== 'QUEUE_UNREACHABLE') await call.clear();
          subscriber.error(error);
        },
      );
      scope.hold(coordinator.track(ended));
      return () => call.watchdog.interrupt();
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

/** Wraps a call from outside any run in a run of its own, which ends only after its cleanup. */
function inOwnRun<T>(work$: Observable<T>, cwd: string, signal: AbortSignal): Observable<T> {
  return new Observable((subscriber) => {
    const run = (): Work<T> => work$.pipe(tap((value) => subscriber.next(value)));
    const workflow = defineHarness({ agents: {}, run, cwd, signal, history: false });
    return workflow.stream().pipe(ignoreElements()).subscribe(subscriber);
  });
}
