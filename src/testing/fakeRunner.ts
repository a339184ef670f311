import { concatMap, from, Observable, of } from 'rxjs';
import { isPromiseLike } from '../events/guarded';
import { HarnessError } from '../events/HarnessError';
import type { RunnerEvent } from '../events/RunnerEvent';
import type { AgentRequest, Runner } from '../runners/Runner';
import { findScope } from '../scope/findScope';
import { formatValue } from './format';
import { type Reply, reply } from './reply';

type Respond = (request: AgentRequest) => Reply | undefined;

/** By agent name: one reply for every call, a function of the request, or an array of either, used in turn. */
export type Script = Readonly<Record<string, Respond | Reply | readonly (Respond | Reply)[]>>;

export interface FakeRunner extends Runner {
  /** The requests received, in order. */
  readonly requests: readonly AgentRequest[];
}

/**
 * A runner that answers from a script. It is synchronous unless the script gives a promise. A call for
 * which the script has no reply ends the whole run, so that no `catch` or `retry` can hide it.
 *
 * @example
 * fakeRunner({ Coder: 'Done', Reviewer: [{ passed: false, feedback: 'No test' }, { passed: true }] })
 */
export function fakeRunner(script: Script): FakeRunner {
  const scripts = new Map(Object.entries(script));
  const requests: AgentRequest[] = [];
  const calls = new Map<string, number>();

  const runner: Runner = (request) =>
    new Observable<RunnerEvent>((subscriber) => {
      requests.push(request);
      const turn = calls.get(request.agent) ?? 0;
      calls.set(request.agent, turn + 1);

      const replies = scripts.get(request.agent);
      const next: unknown = Array.isArray(replies) ? replies[turn] : replies;
      const answer = typeof next === 'function' ? (next as Respond)(request) : next;
      const play = (given: unknown): Observable<RunnerEvent> => {
        if (given !== undefined && given !== null) return reply(given);
        const error = unscriptedError(request, turn, scripts);
        findScope(undefined, subscriber)?.run.root.cancel(error);
        throw error;
      };
      return (isPromiseLike(answer) ? from(answer) : of(answer)).pipe(concatMap(play)).subscribe(subscriber);
    });
  return Object.assign(runner, { requests, isFake: true });
}

function unscriptedError(request: AgentRequest, turn: number, scripts: Map<string, unknown>): HarnessError {
  const { agent, callId, input, prompt } = request;
  const replies = scripts.get(agent);
  const remedy = !scripts.has(agent)
    ? `Add "${agent}" to the script, which has: ${[...scripts.keys()].join(', ') || 'nothing'}.`
    : Array.isArray(replies) && turn >= replies.length
      ? `Its array ends after ${replies.length}: add a reply, or give one that is not in an array, which answers every call.`
      : 'Its script gave nothing: return a reply.';
  return new HarnessError(
    'UNSCRIPTED_CALL',
    `The fake runner has no reply for call ${turn + 1} of the ${agent} (${callId}), which asks ${formatValue(input ?? prompt)}. ${remedy}`,
  );
}
