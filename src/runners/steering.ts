import { EMPTY, type Observable, ReplaySubject } from 'rxjs';
import type { AgentRequest } from './Runner';

// Kept by the request's signal, so that a request stays plain data and a copy of it still has its steering.
const channels = new WeakMap<AbortSignal, Observable<string>>();

/**
 * The texts of the `steer` commands for a call, from the moment that its runner was called. A runner subscribes for as
 * long as its agent can take a text in mid-turn. While nothing is subscribed, a `steer` stops the call and makes it again.
 *
 * @example
 * const runner: Runner = (request) => merge(agent.events$, steering(request).pipe(concatMap(agent.tell)));
 */
export function steering({ signal }: Pick<AgentRequest, 'signal'>): Observable<string> {
  return channels.get(signal) ?? EMPTY;
}

/** Opens the channel that `steering` gives for this request. @internal */
export function openSteering({ signal }: Pick<AgentRequest, 'signal'>): ReplaySubject<string> {
  const texts$ = new ReplaySubject<string>();
  channels.set(signal, texts$.asObservable());
  return texts$;
}
