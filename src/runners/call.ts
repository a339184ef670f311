import {
  concatMap,
  concatWith,
  defer,
  EMPTY,
  filter,
  last,
  type Observable,
  of,
  type Subscription,
  take,
  takeWhile,
  tap,
  throwIfEmpty,
} from 'rxjs';
import { callKind } from '../events/callKinds';
import { HarnessError } from '../events/HarnessError';
import type { Draft, SessionStart } from '../events/HarnessEvent';
import type { RunnerEvent, SessionEnd } from '../events/RunnerEvent';
import type { Run } from '../scope/Run';
import type { Outcome, Scope } from '../scope/Scope';
import { cancelOn, scoped } from '../scope/scoped';
import { recordedCwd, withChanges } from '../steps/files';
import type { CallLookup } from '../steps/Recording';
import { runStep } from '../steps/step';
import { takeStepId } from '../steps/stepIds';
import { ONCE } from '../steps/storedSteps';
import { type AgentRequest, mayEdit, type Runner } from './Runner';

/** What the options of a run make of its calls. */
export interface CallSettings {
  runner: Runner;
  narrator: Runner | 'plain' | 'off';
  model?: string;
  allowAll?: boolean;
  allowedTools?: readonly string[];
  addDirs?: readonly string[];
  /** Sees each live request before its call opens. It may change the request, or throw. */
  admit?: (request: AgentRequest, scope: Scope) => AgentRequest;
  /** Wraps the run's runner, or the recording that stands in for it. The test kit delays and fails calls with it. */
  intercept?: (runner: Runner) => Runner;
}

/** The key of a run's call settings. They are set as the run starts. */
export const callSettingsKey = (): CallSettings => ({ runner: () => EMPTY, narrator: 'off' });

/** The key of the function that is told when a call in this very scope goes to a runner. Narration sets it. */
export const liveCallListenerKey = (): ((call: Scope, callId: string) => void) | undefined => undefined;

/** A request, less what its scope and its run's settings supply. */
export type CallInput = Omit<AgentRequest, 'callId' | 'cwd' | 'signal' | 'taskId' | 'addDirs'> &
  Partial<Pick<AgentRequest, 'callId' | 'cwd' | 'signal'>>;

/** The request of a call as it is made, and what answers it. */
interface CallPlan {
  request: AgentRequest;
  respond: Runner;
}

/** One agent call: a step in a scope of its own, whose runner's events go on the bus as `agent:` events. */
export function call(run: Run | undefined, given: CallInput, ownRunner?: Runner): Observable<SessionEnd> {
  const { agent, sessionId, cwd } = given;
  const { usesFiles } = callKind(given);
  const publish = (scope: Scope, event: RunnerEvent | SessionStart): void =>
    scope.publish({ ...event, type: 'agent', topic: `agent:${event.kind}`, agent } as Draft, {
      source: agent,
    });

  return defer(() => {
    let plan: CallPlan | undefined;
    let listening: Subscription | undefined;
    return scoped<SessionEnd>(
      run,
      { kind: 'call', name: agent, sessionId, cwd, usesFiles },
      {
        start(scope) {
          // If this throws, as when the budget is reached, the call never started and has no events.
          plan = planCall(scope, completeRequest(given, scope), ownRunner);
          const { signal, agent, ...shown } = plan.request;
          publish(scope, { ...shown, kind: 'session_start', cwd: recordedCwd(scope) });
          if (!scope.closed) listening = cancelOn(given.signal, scope);
        },
        work(scope) {
          const { request, respond } = plan as CallPlan;
          const { intercept } = scope.run.get(callSettingsKey);
          // After a timeout, the next attempt must not share its files with an agent that is still dying.
          return (usesFiles ? scope.run.stoppedProgramsGone$() : of(undefined)).pipe(
            concatMap(() => (intercept && !ownRunner ? intercept(respond) : respond)(request)),
            tap((event) => event.kind === 'session_end' || publish(scope, event)),
            filter(isReply),
            take(1),
            throwIfEmpty(() => noResult(agent)),
          );
        },
        end(scope, outcome) {
          listening?.unsubscribe();
          if (plan) publish(scope, toSessionEnd(outcome));
        },
      },
    );
    // last() holds the reply back until the call's scope has closed, and so until it is recorded.
  }).pipe(last());
}

function planCall(scope: Scope, asked: AgentRequest, ownRunner?: Runner): CallPlan {
  const { runner, admit } = scope.run.get(callSettingsKey);
  let lookup: CallLookup<AgentRequest> = { request: asked };
  return runStep(scope, {
    id: asked.callId,
    rule: callKind(asked).isWork ? ONCE : { ...ONCE, resume: 'perform' },
    needsFiles: true,
    find: (recording) => (lookup = recording.takeCall(scope, asked)).repeat,
    missing: (recording) => recording.explainMissingCall?.(asked),
    repeat: (respond): CallPlan => ({ request: lookup.request, respond }),
    perform(): CallPlan {
      const request = admit?.(lookup.request, scope) ?? lookup.request;
      if (callKind(request).isWork) scope.parent?.get(liveCallListenerKey)?.(scope, request.callId);
      return { request, respond: (made) => callRunner(scope, ownRunner ?? runner, made) };
    },
  });
}

/** A call that may edit gives its reply only after its changes, which are known once its runner has replied. */
function callRunner(scope: Scope, runner: Runner, request: AgentRequest): Observable<RunnerEvent> {
  if (!mayEdit(request)) return runner(request);
  let reply: SessionEnd | undefined;
  const untilReply$ = defer(() => runner(request)).pipe(
    tap((event) => isReply(event) && (reply = event)),
    takeWhile(() => !reply),
  );
  return withChanges(scope, untilReply$).pipe(
    // The capture can fail after the reply, which is paid for all the same.
    tap({ error: (error: object) => reply && Object.assign(error, { usage: reply.usage }) }),
    concatWith(defer(() => (reply ? of(reply) : EMPTY))),
  );
}

function isReply(event: RunnerEvent): event is SessionEnd {
  return event.kind === 'session_end' && typeof event.output === 'string';
}

function completeRequest(given: CallInput, scope: Scope): AgentRequest {
  const settings = scope.run.get(callSettingsKey);
  const canEdit = mayEdit(given);
  // JavaScript callers write ['Read', mayRun && 'Bash'].
  const allowedTools = [...(given.allowedTools ?? []), ...((canEdit && settings.allowedTools) || [])]
    .flat()
    .filter(Boolean);
  const request: AgentRequest = {
    ...given,
    callId: given.callId ?? takeStepId(scope.parent as Scope, given.agent),
    cwd: scope.cwd,
    signal: scope.signal,
    access: canEdit && settings.allowAll ? 'all' : given.access,
    allowedTools: allowedTools.length > 0 ? [...new Set(allowedTools)] : undefined,
    addDirs: given.access !== 'none' && settings.addDirs?.length ? settings.addDirs : undefined,
    model: given.model ?? settings.model,
    taskId: scope.metadata.taskId,
  };
  return Object.fromEntries(
    Object.entries(request).filter(([, value]) => value !== undefined),
  ) as AgentRequest;
}

function toSessionEnd(outcome: Outcome<SessionEnd>): SessionEnd {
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
