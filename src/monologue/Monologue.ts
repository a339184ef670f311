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
import { callSettings, liveCallListener } from '../runners/call';
import { awaited, fromBody } from '../scope/body';
import { agentRuns, findScope } from '../scope/findScope';
import type { Scope } from '../scope/Scope';
import { scoped } from '../scope/scoped';
import { ModelNarration } from './ModelNarration';
import type { MonologueOptions } from './Narration';
import { plainNarration } from './plainNarration';

type Work = PromiseLike<unknown> | Observable<unknown>;
type Method = (...args: never[]) => Work;

/** A method decorator that works under both legacy and standard decorators. */
export interface MonologueDecorator {
  <M extends Method>(target: object, key: string | symbol, descriptor: TypedPropertyDescriptor<M>): void;
  <M extends Method>(method: M, context: { kind: 'method' }): M;
}

/**
 * Tells the agent calls of a method in the first person, as `agent:narrative` events. The method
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
    if (!descriptor) return narrating(method, options);
    descriptor.value = narrating(descriptor.value as Method, options);
    return undefined;
  }) as MonologueDecorator;
}

function narrating(method: Method, options: MonologueOptions): Method {
  return function (this: object, ...args) {
    const run = agentRuns.get(this);
    const perSubscription = (work$: Observable<unknown>): Observable<unknown> =>
      scoped(run, { kind: 'group' }, { work: (scope) => narrated(scope, work$, options) });

    const parent = findScope(run);
    if (!parent || parent.closed) {
      const returned = method.apply(this, args);
      return isObservable(returned) ? perSubscription(returned) : returned;
    }

    // A promise is at work as soon as it is made, so the method is called with its narration ready.
    const { spanCount } = parent.run;
    let answer: () => Work = () => awaited(told$);
    const body = (): Work | undefined => {
      try {
        const returned = method.apply(this, args);
        if (!isObservable(returned)) return returned;
        // `from(this.ask(…))` has begun its call already, and that call needs this group to stay open.
        const hasBegun = parent.run.spanCount > spanCount;
        answer = () => (hasBegun ? told$ : perSubscription(returned));
        return hasBegun ? returned : undefined;
      } catch (error) {
        answer = () => {
          throw error;
        };
        throw error;
      }
    };
    const work = (group: Scope): Observable<unknown> =>
      narrated(
        group,
        fromBody(() => body(), group),
        options,
      );
    const told$ = new Observable((subscriber) =>
      parent.startChild({ kind: 'group' }, { work }, subscriber),
    ).pipe(share({ connector: () => new ReplaySubject(), resetOnError: false, resetOnComplete: false }));
    told$.subscribe({ error: noop });
    return answer();
  };
}

/** Hears, on the bus, the calls that open directly in the scope. No value leaves before they are told. */
function narrated<T>(scope: Scope, work$: Observable<T>, options: MonologueOptions): Observable<T> {
  const { narrator } = scope.run.get(callSettings);
  if (narrator === 'off') return work$;
  const narration =
    narrator === 'plain' ? plainNarration(scope) : new ModelNarration(scope, narrator, options);

  const callIds = new Map<string, string>();
  scope.set(liveCallListener, (call, callId) => callIds.set(call.metadata.spanId, callId));
  const hear = (event: AgentEvent): void => {
    const callId = callIds.get(event.metadata.spanId);
    if (callId !== undefined && event.kind !== 'session_start') narration.hear({ event, callId });
  };
  const listening = scope.run.bus.events$.pipe(ofType('agent')).subscribe(guarded(hear, 'Narration'));

  return work$.pipe(
    tap({ error: () => narration.cutShort() }),
    concatMap((value) => narration.told$.pipe(endWith(value))),
    concatWith(narration.told$),
    finalize(() => listening.unsubscribe()),
  );
}
