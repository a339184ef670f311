import { concatMap, last, Observable, observeOn, of, queueScheduler, ReplaySubject, tap } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import { call } from '../runners/call';
import { addTurn, type Exchange } from '../runners/Exchange';
import { awaited } from '../scope/body';
import { agentRuns } from '../scope/findScope';
import { scoped } from '../scope/scoped';
import { type Agent, type AskOptions, MAKE_CALL } from './Agent';

/** Calls of one agent, each of which knows the ones before it. */
export interface Conversation extends Pick<Agent, 'ask' | 'ask$'> {
  /** A conversation that starts with all that has been asked so far. The two then go separate ways. */
  fork(): Conversation;
}

/**
 * Starts a conversation. Its calls continue the agent's session where the runner can, and otherwise get the exchange so
 * far in their prompt. They take turns, in the order in which they were asked. A call that fails is forgotten.
 *
 * @example
 * const chat = conversation(agents.coder);
 * await chat.ask('Read the parser.');
 * const [a, b] = await Promise.all([chat.fork().ask('Make it faster.'), chat.fork().ask('Make it simpler.')]);
 */
export function conversation(agent: Pick<Agent, 'ask$'>): Conversation {
  if (typeof agent?.ask$ === 'function') return continueFrom(agent, of({ turns: [] }));
  throw new HarnessError('INVALID_USAGE', 'conversation() takes an Agent, as in conversation(agents.coder).');
}

/** `latest$` gives the exchange once all that has been asked so far has ended. */
function continueFrom(agent: Pick<Agent, 'ask$'>, latest$: Observable<Exchange>): Conversation {
  const ask$ = (prompt: string, options?: AskOptions): Observable<unknown> =>
    new Observable((subscriber) => {
      const [before$, after$] = [latest$, new ReplaySubject<Exchange>(1)];
      latest$ = after$;
      // With a schema, one question can take two calls.
      let exchange: Exchange;
      const makeCall: typeof call = (run, given, route) =>
        call(run, given, { ...route, exchange }).pipe(
          tap((end) => (exchange = addTurn(exchange, given, end))),
        );

      let isAnswered = false;
      // Queued, or a long line of calls that end at once would overflow the stack.
      subscriber.add(() =>
        (isAnswered ? of(exchange) : before$).pipe(observeOn(queueScheduler)).subscribe(after$),
      );
      // It waits in a scope, so that it fails when the work around it is cancelled, and goes on in its own task.
      return scoped(agentRuns.get(agent), { kind: 'group' }, { work: () => before$ })
        .pipe(
          last(),
          concatMap((before) => {
            exchange = before;
            return agent.ask$(prompt, Object.assign({ [MAKE_CALL]: makeCall }, options));
          }),
          tap(() => (isAnswered = true)),
        )
        .subscribe(subscriber);
    }).pipe(last());

  return {
    ask$,
    ask: (prompt: string, options?: AskOptions) => awaited(ask$(prompt, options)),
    fork: () => continueFrom(agent, latest$),
  } as Conversation;
}
