import {
  concatMap,
  concatWith,
  endWith,
  finalize,
  isObservable,
  noop,
  Observable,
  ReplaySubject,
  share,
  tap,
} from 'rxjs';
import { guarded } from '../events/guarded';
import type { AgentEvent } from '../events/HarnessEvent';
import { ofType } from '../operators/ofType';
import { liveCallListenerKey } from '../runners/call';
import { agentRunnersKey, callSettingsKey } from '../runners/callSettings';
import type { Runner } from '../runners/Runner';
import { awaited, fromBody } from '../scope/body';
import { agentRuns, findScope } from '../scope/findScope';
import type { Run } from '../scope/Run';
import type { Scope } from '../scope/Scope';
import { scoped } from '../scope/scoped';
import { ModelNarration } from './ModelNarration';
import type { MonologueOptions } from './Narration';
import { plainNarration } from './plainNarration';

type Work = PromiseLike<unknown> | Observable<unknown>;
type Narrate = (group: Scope, work$: Observable<unknown>) => Observable<unknown>;
type Method = (...args: never[]) => Work;

/** A method decorator that works under both legacy and standard decorators. */
export interface MonologueDecorator {
  <M extends Method>(target: object, key: string | symbol, descriptor: TypedPropertyDescriptor<M>): void;
  <M extends Method>(method: M, context: { kind: 'method' }): M;
}

/**
 * Narrates the agent calls of a method in the first person, as `agent:narrative` events. The method
 * returns a promise or an Observable. Narration never fails it, and delays it by four seconds at most.
 *
 * @example
 * class Tester extends Agent {
 *   @Monologue({ minBufferSize: 2 })
 *   execute(module: string) { return this.ask(`Write tests for ${module}`, { access: 'edit' }); }
 * }
 */
export function Monologue(options: MonologueOptions = {}): MonologueDecorator {
  return ((method: Method, _key: unknown, descriptor?: TypedPropertyDescriptor<Method>) => {
    if (!descriptor) return withNarration(method, options);
    descriptor.value = withNarration(descriptor.value as Method, options);
    return undefined;
  }) as MonologueDecorator;
}

function withNarration(method: Method, options: MonologueOptions): Method {
  return function (this: object, ...args) {
    const run = agentRuns.get(this);
    const narrate: Narrate = (group, work$) => narrateCalls(group, work$, this, options);
    const narrateOnSubscribe = (work$: Observable<unknown>): Observable<unknown> =>
      scoped(run, { kind: 'group' }, { work: (group) => narrate(group, work$) });

    const parent = findScope(run);
    if (!parent || parent.closed) {
      const returned = method.apply(this, args);
      return isObservable(returned) ? narrateOnSubscribe(returned) : returned;
    }

    // A promise starts its calls at once, so the method must run inside a group that is already narrated.
    const { spanCount } = parent.run;
    const outcome: { returned?: Work; hasStarted?: boolean; error?: unknown } = {};
    const result$ = startNarratedGroup(parent, narrate, () => {
      try {
        outcome.returned = method.apply(this, args);
      } catch (error) {
        outcome.error = error;
        throw error;
      }
      // An Observable that has started nothing needs no group yet. `from(this.ask(…))` has started a call.
      outcome.hasStarted = parent.run.spanCount > spanCount;
      return isObservable(outcome.returned) && !outcome.hasStarted ? undefined : outcome.returned;
    });

    if ('error' in outcome) throw outcome.error;
    if (!isObservable(outcome.returned)) return awaited(result$);
    return outcome.hasStarted ? result$ : narrateOnSubscribe(outcome.returned);
  };
}

/** Calls `body` synchronously in a new narrated scope, and replays its result to each subscriber. */
function startNarratedGroup(parent: Scope, narrate: Narrate, body: () => unknown): Observable<unknown> {
  const work = (group: Scope): Observable<unknown> => narrate(group, fromBody(body, group));
  const result$ = new Observable((subscriber) =>
    parent.startChild({ kind: 'group' }, { work }, subscriber),
  ).pipe(share({ connector: () => new ReplaySubject(), resetOnError: false, resetOnComplete: false }));
  result$.subscribe({ error: noop });
  return result$;
}

/** Narrates the calls that start directly in the scope. Holds back each value until narration has caught up. */
function narrateCalls<T>(
  scope: Scope,
  work$: Observable<T>,
  agent: object,
  options: MonologueOptions,
): Observable<T> {
  const narrator = chooseNarrator(scope.run, agent);
  if (narrator === 'off') return work$;
  const narration =
    narrator === 'plain' ? plainNarration(scope) : new ModelNarration(scope, narrator, options);

  const callIds = new Map<string, string>();
  scope.set(liveCallListenerKey, (call, callId) => callIds.set(call.metadata.spanId, callId));
  const onEvent = (event: AgentEvent): void => {
    const callId = callIds.get(event.metadata.spanId);
    if (callId !== undefined && event.kind !== 'session_start') narration.add({ event, callId });
  };
  const subscription = scope.run.bus.events$.pipe(ofType('agent')).subscribe(guarded(onEvent, 'Narration'));

  return work$.pipe(
    tap({ error: () => narration.skipModel() }),
    concatMap((value) => narration.flush$.pipe(endWith(value))),
    concatWith(narration.flush$),
    finalize(() => {
      subscription.unsubscribe();
      narration.stop();
    }),
  );
}

/** The model narrator uses the agent's own runner, so an agent's work goes to no service that was not chosen for it. */
function chooseNarrator(run: Run, agent: object): Runner | 'plain' | 'off' {
  const settings = run.get(callSettingsKey);
  const runner = run.get(agentRunnersKey).get(agent) ?? settings.runner;
  const chosen = settings.narrator ?? (runner.narratorModel ? 'model' : 'plain');
  return chosen === 'model' ? runner : chosen;
}
