import {
  concatMap,
  defer,
  last,
  type Observable,
  of,
  type Subscription,
  tap,
  throwIfEmpty,
  filter,
  take,
} from 'rxjs';
import { cancelOn } from '../events/cancelOn';
import { HarnessError } from '../events/HarnessError';
import type { Draft, SessionStart } from '../events/HarnessEvent';
import type { RunnerEvent, SessionEnd } from '../events/RunnerEvent';
import type { Run, Scope } from '../events/Scope';
import { scoped } from '../events/scoped';
import type { Outcome } from '../events/within';
import { NARRATOR } from '../events/Tally';
import { callSettings } from './CallSettings';
import { type AgentRequest, mayEdit, type Runner } from './Runner';

/** A request, less what its scope and its run's settings supply. */
export type Call = Omit<AgentRequest, 'callId' | 'cwd' | 'signal' | 'taskId' | 'addDirs'> &
  Partial<Pick<AgentRequest, 'callId' | 'cwd' | 'signal'>>;

/** One agent call: a scope around the runner, whose events go on the bus as `agent:` events. */
export function call(run: Run | undefined, given: Call, runner?: Runner): Observable<SessionEnd> {
  const { agent, sessionId, cwd } = given;
  const publish = (scope: Scope, event: RunnerEvent | SessionStart): void =>
    scope.publish({ ...event, type: 'agent', topic: `agent:${event.kind}`, agent } as Draft, {
      source: agent,
    });

  return defer(() => {
    let request: AgentRequest | undefined;
    let refusal: unknown;
    let listening: Subscription | undefined;
    return scoped<SessionEnd>(
      run,
      { kind: 'call', name: agent, sessionId, cwd },
      {
        start(scope) {
          try {
            const asked = requestOf(given, scope);
            request = callSettings(scope.run).admit?.(asked, scope) ?? asked;
          } catch (error) {
            // A call that is refused never started, and so has no events.
            return void (refusal = error);
          }
          const { signal, agent, ...shown } = request;
          publish(scope, { ...shown, kind: 'session_start', cwd: scope.shownCwd });
          if (!scope.closed) listening = cancelOn(given.signal, scope);
        },
        work(scope) {
          const admitted = request;
          if (!admitted) throw refusal;
          // After a timeout, the next attempt must not share its files with an agent that is still dying.
          return (agent === NARRATOR ? of(undefined) : scope.run.stopped$()).pipe(
            concatMap(() => (runner ?? callSettings(scope.run).runner)(admitted)),
            tap((event) => event.kind === 'session_end' || publish(scope, event)),
            filter(
              (event): event is SessionEnd =>
                event.kind === 'session_end' && typeof event.output === 'string',
            ),
            take(1),
            throwIfEmpty(() => noResult(agent)),
          );
        },
        end(scope, outcome) {
          listening?.unsubscribe();
          if (request) publish(scope, sessionEndOf(outcome));
        },
      },
    );
    // last() holds the reply back until the session has closed, and so until it is recorded.
  }).pipe(last());
}

function requestOf(given: Call, scope: Scope): AgentRequest {
  const settings = callSettings(scope.run);
  const widened = mayEdit(given);
  // JavaScript callers write ['Read', mayRun && 'Bash'].
  const allowedTools = [...(given.allowedTools ?? []), ...((widened && settings.allowedTools) || [])]
    .flat()
    .filter(Boolean);
  const request: AgentRequest = {
    ...given,
    callId: given.callId ?? (scope.parent as Scope).pathTo(given.agent),
    cwd: scope.cwd,
    signal: scope.signal,
    access: widened && settings.allowAll ? 'all' : given.access,
    allowedTools: allowedTools.length > 0 ? [...new Set(allowedTools)] : undefined,
    addDirs: given.access !== 'none' && settings.addDirs?.length ? settings.addDirs : undefined,
    model: given.model ?? settings.model,
    taskId: scope.metadata.taskId,
  };
  return Object.fromEntries(
    Object.entries(request).filter(([, value]) => value !== undefined),
  ) as AgentRequest;
}

function sessionEndOf(outcome: Outcome<SessionEnd>): SessionEnd {
  if (outcome.status === 'complete') return outcome.data as SessionEnd;
  const { status, ...failure } = outcome;
  const { usage } = failure.error as Partial<HarnessError>;
  return { kind: 'session_end', output: '', ...(usage && { usage }), ...failure };
}

function noResult(agent: string): HarnessError {
  return new HarnessError(
    'AGENT_NO_RESULT',
    `The runner ended the ${agent}'s call without a result. A runner must emit a session_end event with its output, or error.`,
  );
}
