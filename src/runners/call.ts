import {
  concat,
  concatMap,
  concatWith,
  defer,
  EMPTY,
  filter,
  last,
  Observable,
  of,
  retry,
  type Subscription,
  take,
  takeWhile,
  tap,
  throwError,
  throwIfEmpty,
} from 'rxjs';
import { pauseKey } from '../control/Pause';
import { callKind } from '../events/callKinds';
import { HarnessError } from '../events/HarnessError';
import type { Draft, SessionStart } from '../events/HarnessEvent';
import type { RunnerEvent, SessionEnd } from '../events/RunnerEvent';
import { requireScope } from '../scope/findScope';
import type { Run } from '../scope/Run';
import type { Outcome, Scope } from '../scope/Scope';
import { cancelOn, scoped } from '../scope/scoped';
import { recordedCwd, withChanges } from '../steps/files';
import { type CallLookup, type CallRequest, recordingPathsKey, sourceRecordingKey } from '../steps/Recording';
import { runStep } from '../steps/step';
import { peekStepId, takeStepId } from '../steps/stepIds';
import { ONCE } from '../steps/storedSteps';
import { agentRunnersKey, callSettingsKey, usedSoFarKey } from './callSettings';
import { type Exchange, withExchange } from './Exchange';
import { type AgentRequest, mayEdit, type Runner } from './Runner';
import { steerable, SteeredError, withAdvice } from './steering';

/** The key of the function that is told when a call in this very scope goes to a runner. Narration sets it. */
export const liveCallListenerKey = (): ((call: Scope, callId: string) => void) | undefined => undefined;

/** A request, less what its scope and its run's settings supply. */
export type CallInput = Omit<
  AgentRequest,
  'callId' | 'cwd' | 'signal' | 'taskId' | 'addDirs' | 'deltas' | 'conversation'
> &
  Partial<Pick<AgentRequest, 'callId' | 'cwd' | 'signal'>>;

/** What decides who answers a call, and what that runner is told. */
export interface CallRoute {
  /** Default: the one that `runners` has for the `caller`, or else the run's. */
  runner?: Runner;
  caller?: object;
  /** For a call of a conversation. */
  exchange?: Exchange;
  /** For narration: whether the narrated call's reply waits for this call. A rerun then orders that reply by this end. */
  holdsReply?: () => boolean;
}

/** The request of a call as its first event shows it, and what answers it. */
interface CallPlan {
  request: AgentRequest;
  respond: Runner;
  /** How long a reused call took when it was made. */
  tookMs?: number;
}

/** What a call keeps when it is made again. With the same id, a replay finds only the try that gave the reply. */
interface CallState {
  callId?: string;
  /** It has not ended synchronously. */
  tookTime?: boolean;
}

/** One agent call. It waits while the run is paused, and is made again if a `steer` command stops it. */
export function call(run: Run | undefined, given: CallInput, route: CallRoute = {}): Observable<SessionEnd> {
  return defer(() => {
    const state: CallState = { callId: given.callId };
    return new Observable<SessionEnd>((subscriber) => {
      const parent = requireScope(run, subscriber);
      const pause = parent.run.get(pauseKey);
      const once$ = callOnce(run, given, route, state);
      const mustWait = pause.isOn && callKind(given).isWork && !isRecorded(parent, given, route);
      (mustWait ? concat(pause.untilEnded(given.signal), once$) : once$).subscribe(subscriber);
      state.tookTime = true;
    }).pipe(
      retry({ delay: (error: unknown) => (error instanceof SteeredError ? of(0) : throwError(() => error)) }),
    );
    // last() holds the reply back until the call's scope has closed, and so until it is recorded.
  }).pipe(last());
}

function isRecorded(parent: Scope, given: CallInput, { exchange }: CallRoute): boolean {
  const request = { ...given, callId: peekStepId(parent, given.agent), follows: exchange?.hash };
  return parent.run.get(sourceRecordingKey)?.hasCall(request) ?? false;
}

/** A step in a scope of its own, whose runner's events go on the bus as `agent:` events. */
function callOnce(
  run: Run | undefined,
  given: CallInput,
  route: CallRoute,
  state: CallState,
): Observable<SessionEnd> {
  const { agent, sessionId, cwd } = given;
  const { usesFiles, isWork } = callKind(given);
  const publish = (scope: Scope, event: RunnerEvent | SessionStart): void =>
    scope.publish({ ...event, type: 'agent', topic: `agent:${event.kind}`, agent } as Draft, {
      source: agent,
    });

  let plan: CallPlan | undefined;
  let listening: Subscription | undefined;
  return scoped<SessionEnd>(
    run,
    { kind: 'call', name: agent, sessionId, cwd, usesFiles },
    {
      start(scope) {
        state.callId ??= takeStepId(scope.parent as Scope, agent);
        // If this throws, as when the budget is reached, the call never started and has no events.
        plan = planCall(scope, { ...given, callId: state.callId }, route);
        const { signal, agent: _, ...shown } = plan.request;
        publish(scope, { ...shown, kind: 'session_start', cwd: recordedCwd(scope) });
        if (!scope.closed) listening = cancelOn(given.signal, scope);
      },
      work(scope) {
        const { request, respond } = plan as CallPlan;
        const { intercept, deltas } = scope.run.get(callSettingsKey);
        const isShown = ({ kind }: RunnerEvent): boolean =>
          kind === 'text_delta' ? isWork && deltas === true : kind !== 'session_end';
        // After a timeout, the next attempt must not share its files with an agent that is still dying.
        return (usesFiles ? scope.run.stoppedProgramsGone$() : of(undefined)).pipe(
          concatMap(() => (intercept && isWork ? intercept(respond) : respond)(request)),
          tap((event) => isShown(event) && publish(scope, event)),
          filter(isReply),
          take(1),
          throwIfEmpty(() => noResult(agent)),
        );
      },
      end(scope, outcome) {
        listening?.unsubscribe();
        if (!plan) return;
        const isKept = isWork && outcome.status === 'complete' && scope.run.get(recordingPathsKey).length > 0;
        const usage = outcome.status === 'failed' && scope.get(usedSoFarKey);
        publish(scope, {
          ...(usage && { usage }),
          ...toSessionEnd(outcome),
          ...(isKept && state.tookTime && { tookTime: true }),
          ...(plan.tookMs !== undefined && { tookMs: plan.tookMs }),
          ...(route.holdsReply?.() && { heldReply: true }),
        });
      },
    },
  );
}

function planCall(scope: Scope, given: CallInput & { callId: string }, route: CallRoute): CallPlan {
  const settings = scope.run.get(callSettingsKey);
  const { isWork } = callKind(given);
  const { caller, exchange } = route;
  const chosen = route.runner ?? (caller && scope.run.get(agentRunnersKey).get(caller));
  // The run's model is named for the run's runner, and another program would not know it.
  const isOtherProgram = chosen && (isWork || (chosen !== settings.runner && chosen !== settings.narrator));
  const model = given.model ?? (isOtherProgram ? undefined : settings.model);
  const asked = completeRequest({ ...given, model, follows: exchange?.hash }, scope);
  const runner: Runner = ({ follows, ...made }: AgentRequest & CallRequest) => {
    const request: AgentRequest = settings.deltas && isWork ? { ...made, deltas: true } : made;
    return (chosen ?? settings.runner)(exchange ? withExchange(request, exchange) : request);
  };

  let lookup: CallLookup<AgentRequest> = { request: asked };
  return runStep(scope, {
    id: asked.callId,
    rule: isWork ? ONCE : { ...ONCE, resume: 'perform' },
    needsFiles: true,
    find: (recording) => (lookup = recording.takeCall(scope, asked)).repeat,
    missing: (recording) => recording.explainMissingCall?.(asked),
    repeat: (respond): CallPlan => ({ request: lookup.request, respond, tookMs: lookup.tookMs }),
    perform(): CallPlan {
      const request = settings.admit?.(lookup.request, scope) ?? lookup.request;
      if (!isWork) return { request, respond: runner };
      scope.parent?.get(liveCallListenerKey)?.(scope, request.callId);
      const respond: Runner = () => callRunner(scope, steerable(scope, runner), request);
      return { request: withAdvice(scope, request), respond };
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

function completeRequest(given: CallInput & CallRequest, scope: Scope): AgentRequest {
  const settings = scope.run.get(callSettingsKey);
  const canEdit = mayEdit(given);
  // JavaScript callers write ['Read', mayRun && 'Bash'].
  const allowedTools = [...(given.allowedTools ?? []), ...((canEdit && settings.allowedTools) || [])]
    .flat()
    .filter(Boolean);
  const request: AgentRequest = {
    ...given,
    cwd: scope.cwd,
    signal: scope.signal,
    access: canEdit && settings.allowAll ? 'all' : given.access,
    allowedTools: allowedTools.length > 0 ? [...new Set(allowedTools)] : undefined,
    addDirs: given.access !== 'none' && settings.addDirs?.length ? settings.addDirs : undefined,
    taskId: scope.metadata.taskId,
  };
  return Object.fromEntries(
    Object.entries(request).filter(([, value]) => value !== undefined),
  ) as AgentRequest;
}

/** The last event of a call, however it ended. */
export function toSessionEnd(outcome: Outcome<SessionEnd>): SessionEnd {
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
