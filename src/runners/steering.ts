import { EMPTY, Observable, ReplaySubject } from 'rxjs';
import { taskCommandsKey } from '../control/TaskCommands';
import { HarnessError } from '../events/HarnessError';
import type { Scope } from '../scope/Scope';
import type { AgentRequest, Runner } from './Runner';
import { template } from './template';

const steered = template(__dirname, 'steered');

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

/** Stops a call that is to be made again with a `steer` command's text. The workflow never sees it. @internal */
export class SteeredError extends HarnessError {
  constructor() {
    super('STEERED', 'The call was stopped, to be made again with new advice.');
  }
}

/** Adds to a prompt what has been sent to the tasks around a call. Replay still compares the caller's input. @internal */
export function withAdvice(call: Scope, request: AgentRequest): AgentRequest {
  const { prompt, input = prompt, taskId } = request;
  const advice = taskId === undefined ? [] : call.run.get(taskCommandsKey).adviceFor(call);
  return advice.length > 0 ? { ...request, input, prompt: steered({ prompt, advice }) } : request;
}

/** Gives a call its advice: in the prompt, in mid-turn if the runner takes that, or else by stopping it. @internal */
export function steerable(call: Scope, runner: Runner): Runner {
  if (call.metadata.taskId === undefined) return runner;
  return (request) =>
    new Observable((subscriber) => {
      const commands = call.run.get(taskCommandsKey);
      const inPrompt = commands.adviceFor(call);
      const texts$ = openSteering(request);
      const onAdvice = (text: string): void => {
        if (texts$.observed) call.enter(() => texts$.next(text));
        // A control that sends one text at each tool call must not restart the call for ever.
        else if (!inPrompt.includes(text)) call.cancel(new SteeredError());
      };
      subscriber.add(commands.newAdviceFor(call).subscribe(onAdvice));
      return runner(withAdvice(call, request)).subscribe(subscriber);
    });
}
