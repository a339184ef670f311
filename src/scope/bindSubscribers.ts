// Work belongs to the scope in which it was subscribed, whoever triggers it. The async context alone cannot see to
// that: a Subject, an emitter or a virtual timer calls its subscribers in the context of whoever fires it.
//
// RxJS has no hook for subscriptions, so this file wraps `Observable.prototype.subscribe`, once. A subscription that
// is made outside a run passes through untouched. A second copy of this package adds a wrapper of its own, which
// knows only that copy's runs.
import { NEVER, Observable, Subject, type Subscription } from 'rxjs';
import { currentScope, OWNER, type Owner, type Scope } from './Scope';
import { plainSubscribe } from './UnboundObservable';

/** An RxJS subscriber, as far as we use it: an operator's subscriber feeds its `destination`. */
interface Link extends Record<(typeof NOTIFICATIONS)[number], (value?: unknown) => void> {
  destination?: Link | null;
  [OWNER]?: Owner;
}

const NOTIFICATIONS = ['next', 'error', 'complete'] as const;

/** The scope in which a subscriber's pipeline was subscribed, while that scope's run lasts. */
export function subscribedScope(subscriber: unknown): Scope | undefined {
  const owner = findOwner(subscriber);
  return owner && scopeOf(owner);
}

function findOwner(subscriber: unknown): Owner | undefined {
  let link = subscriber as Link | null | undefined;
  while (isSubscriber(link) && !link[OWNER]) link = link.destination;
  return link?.[OWNER];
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
  const owner = findOwner(given) ?? newOwner(given);
  justJoined = undefined;
  if (!owner) return plainSubscribe.apply(this, args);

  const isBound = given?.[OWNER] !== undefined;
  // NEVER only turns the arguments into a subscriber, which must be bound before the source can emit.
  const subscriber = isBound ? given : bind(plainSubscribe.apply(NEVER, args) as unknown as Link, owner);
  const subscription = callIn(owner, plainSubscribe, this, subscriber);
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
  for (const name of NOTIFICATIONS) {
    const notify = subscriber[name];
    subscriber[name] = (value) => callIn(owner, notify, subscriber, value);
  }
  return subscriber;
}

function callIn<T>(owner: Owner, method: (value: unknown) => T, target: unknown, value: unknown): T {
  const scope = scopeOf(owner);
  return !scope || scope === currentScope()
    ? method.call(target, value)
    : scope.enter(() => method.call(target, value));
}

// By shape, since it may come from another copy of RxJS. A Subject has no `add`.
function isSubscriber(value: unknown): value is Link {
  const { add, unsubscribe } = (value ?? {}) as Partial<Subscription>;
  return typeof add === 'function' && typeof unsubscribe === 'function';
}
