// Work belongs to the scope in which it was subscribed, whoever triggers it. The async context alone cannot ensure
// that: a Subject, an emitter or a virtual timer calls its subscribers in the context of whoever fires it.
//
// RxJS has no hook for subscriptions, so this file wraps `Observable.prototype.subscribe`, once. A subscription that
// is made outside a run passes through untouched. A second copy of this package adds a wrapper of its own, which
// knows only that copy's runs.
import { NEVER, Observable, type Observer, Subject, type Subscription } from 'rxjs';
import { currentScope, OWNER, type Owner, type Scope } from './Scope';
import { plainSubscribe } from './UnboundObservable';

/** An RxJS subscriber, as far as we use it: an operator's subscriber feeds its `destination`. */
interface Link extends Record<keyof Observer<unknown>, (value?: unknown) => void> {
  destination?: Link | null;
  [OWNER]?: Owner;
}

/** The scope in which a subscriber's pipeline was subscribed, while that scope's run lasts. */
export function subscribedScope(subscriber: object | undefined): Scope | undefined {
  let link = subscriber as Link | null | undefined;
  // The operators of another copy of RxJS are not bound, but they lead to a subscriber that is.
  while (link && !link[OWNER]) link = link.destination;
  return link?.[OWNER] && scopeOf(link[OWNER]);
}

function scopeOf({ scope, shared }: Owner): Scope | undefined {
  if (!scope.closed) return scope;
  if (scope.run.root.closed) return undefined;
  // A cancelled scope refuses new work, which must not end a shared source for those who still listen.
  return shared?.observed ? scope.nearestOpen : scope;
}

/** `share()` adds its subscriber to a Subject, and the very next subscription is the one that feeds that Subject. */
let justJoined: Owner | undefined;

Observable.prototype.subscribe = function (this: Observable<unknown>, ...args: unknown[]): Subscription {
  const given = args[0] as Link | undefined;
  const owner = given?.[OWNER] ?? given?.destination?.[OWNER] ?? newOwner(given);
  justJoined = undefined;
  if (!owner) return plainSubscribe.apply(this, args);

  const isBound = given?.[OWNER] !== undefined;
  // NEVER only turns the arguments into a subscriber, which must be bound before the source can emit.
  const subscriber = isBound ? given : bind(plainSubscribe.apply(NEVER, args) as unknown as Link, owner);
  const scope = scopeToEnter(owner);
  const subscription = scope
    ? scope.enter(() => plainSubscribe.call(this, subscriber))
    : plainSubscribe.call(this, subscriber);
  justJoined = isBound && this instanceof Subject ? { scope: owner.scope, shared: this } : undefined;
  return subscription;
};

function newOwner(given: Link | undefined): Owner | undefined {
  const scope = currentScope();
  // Agents are made in the run's scope before it starts, and serve all of its tasks.
  if (!scope?.started) return undefined;
  if (!isSubscriber(given)) return { scope };
  // An operator with no owner is part of a pipeline from outside the run, such as a sink.
  if (isSubscriber(given.destination)) return undefined;
  return justJoined?.scope === scope ? justJoined : { scope };
}

// Every subscriber of a pipeline is bound, since an operator such as debounceTime emits from a timer of its own.
function bind(subscriber: Link, owner: Owner): Link {
  subscriber[OWNER] = owner;
  subscriber.next = inScope(owner, subscriber.next);
  subscriber.error = inScope(owner, subscriber.error);
  subscriber.complete = inScope(owner, subscriber.complete);
  return subscriber;
}

function inScope(owner: Owner, notify: Link['next']): Link['next'] {
  return function (this: Link, value) {
    const scope = scopeToEnter(owner);
    if (scope) scope.enter(() => notify.call(this, value));
    else notify.call(this, value);
  };
}

// Entering a scope takes stack, of which concatMap over synchronous work has little to spare.
function scopeToEnter(owner: Owner): Scope | undefined {
  const [scope, current] = [scopeOf(owner), currentScope()];
  if (!scope || scope === current) return undefined;
  // A pipeline that has no task of its own, such as one that reports progress, works for the task that feeds it.
  const isFedByTask = current?.run === scope.run && !current.closed && current.metadata.taskId !== undefined;
  return isFedByTask && scope.metadata.taskId === undefined ? undefined : scope;
}

// By shape, since it may come from another copy of RxJS. A Subject has no `add`.
function isSubscriber(value: unknown): value is Link {
  const { add, unsubscribe } = (value ?? {}) as Partial<Subscription>;
  return typeof add === 'function' && typeof unsubscribe === 'function';
}
