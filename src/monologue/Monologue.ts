import {
  concatMap,
  concatWith,
  endWith,
  finalize,
  isObservable,
  noop,
  type Observable,
  ReplaySubject,
  share,
  tap,
} from 'rxjs';
import { awaited } from '../events/awaited';
import { fromBody } from '../events/fromBody';
import { guarded } from '../events/guarded';
import type { AgentEvent } from '../events/HarnessEvent';
import { Scope } from '../events/Scope';
import { scoped } from '../events/scoped';
import { findScope, homeRuns } from '../events/scopeOf';
import { within } from '../events/within';
import { ofType } from '../operators/ofType';
import { NARRATOR } from '../events/Tally';
import { callSettings } from '../runners/CallSettings';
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
    const run = homeRuns.get(this);
    const perSubscription = (work$: Observable<unknown>): Observable<unknown> =>
      scoped(run, { kind: 'group' }, { work: (scope) => narrated(scope, work$, options) });

    const parent = findScope(run);
    if (!parent || parent.closed) {
      const returned = method.apply(this, args);
      return isObservable(returned) ? perSubscription(returned) : returned;
    }

    // A promise is at work as soon as it is made, so the method is called with its narration ready.
    const group = new Scope(parent.run, parent, { kind: 'group' });
    const { spans } = parent.run;
    let answer: () => Work = () => awaited(told$);
    const body = (): Work | undefined => {
      try {
        const returned = method.apply(this, args);
        if (!isObservable(returned)) return returned;
        // `from(this.ask(…))` has begun its call already, and that call needs this group to stay open.
        const hasBegun = parent.run.spans > spans;
        answer = () => (hasBegun ? told$ : perSubscription(returned));
        return hasBegun ? returned : undefined;
      } catch (error) {
        answer = () => {
          throw error;
        };
        throw error;
      }
    };
    const told$ = within(group, {
      work: () =>
        narrated(
          group,
          fromBody(() => body(), group),
          options,
        ),
    }).pipe(share({ connector: () => new ReplaySubject(), resetOnError: false, resetOnComplete: false }));
    told$.subscribe({ error: noop });
    return answer();
  };
}

/** Hears, on the bus, the calls that open directly in the scope. No value leaves before they are told. */
function narrated<T>(scope: Scope, work$: Observable<T>, options: MonologueOptions): Observable<T> {
  const { narrator } = callSettings(scope.run);
  if (narrator === 'off') return work$;
  const narration =
    narrator === 'plain' ? plainNarration(scope) : new ModelNarration(scope, narrator, options);

  const calls = new Map<string, { scope: Scope; callId: string }>();
  scope.onChild = (child) => {
    const { kind, name } = child.options;
    if (kind === 'call' && name !== NARRATOR) calls.set(child.metadata.spanId, { scope: child, callId: '' });
  };
  const hear = (event: AgentEvent): void => {
    const call = calls.get(event.metadata.spanId);
    if (!call || call.scope.replayed) return;
    if (event.kind === 'session_start') call.callId = event.callId;
    else narration.hear({ event, callId: call.callId });
  };
  const listening = scope.run.bus.events$.pipe(ofType('agent')).subscribe(guarded(hear, 'Narration'));

  return work$.pipe(
    tap({ error: () => narration.cutShort() }),
    concatMap((value) => narration.told$.pipe(endWith(value))),
    concatWith(narration.told$),
    finalize(() => listening.unsubscribe()),
  );
}
