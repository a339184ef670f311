import { Agent, defineHarness } from '@openharness/sdk';
import { defer, of } from 'rxjs';
import { TestScheduler } from 'rxjs/testing';

export const end = (output, more = {}) => ({ kind: 'session_end' as const, output, ...more });
export const said = (text) => ({ kind: 'text' as const, text });
export const reads = (file_path) => ({
  kind: 'tool_call' as const,
  id: file_path,
  name: 'Read',
  input: { file_path },
});

/** A runner that keeps its requests. `answer` gives a reply, or an Observable of events. */
export function scripted(answer) {
  const requests = [];
  const runner = (request) =>
    defer(() => {
      const answered = answer(request, requests.push(request) - 1);
      return typeof answered === 'string' ? of(end(answered)) : answered;
    });
  return Object.assign(runner, { requests });
}

/** A runner that gives these replies in turn, and the last one from then on. */
export const replying = (...replies) => scripted((_, index) => replies[index] ?? replies.at(-1));

export class Asker extends Agent {}

/** Runs a body with an `asker` and any other agents, and gives how it ended along with its events. */
export async function outcomeOf(run, { agents = {}, ...options } = {}) {
  const events = [];
  const harness = defineHarness({ agents: { asker: Asker, ...agents }, run }).create(undefined, options);
  const ended = await harness
    .on('*', (event) => events.push(event))
    .run()
    .then(
      ({ result }) => ({ result, error: undefined }),
      (error) => ({ result: undefined, error }),
    );
  return { ...ended, events };
}

/** `outcomeOf` under the stock TestScheduler. The run must end in it, so it can wait on no promise. */
export function inVirtualTime(run, { agents = {}, ...options } = {}) {
  const events = [];
  let ended;
  new TestScheduler(() => undefined).run(() => {
    defineHarness({ agents: { asker: Asker, ...agents }, run })
      .stream(undefined, options)
      .subscribe({
        next: (event) => events.push(event),
        error: (error) => (ended = { error }),
        complete: () => (ended = { result: events.at(-1).result }),
      });
  });
  if (!ended) throw new Error('The run did not end in virtual time.');
  return { ...ended, events };
}

export const only = (events, topic) => events.filter((event) => event.topic === topic);
export const narratives = (events) => only(events, 'agent:narrative').map(({ text }) => text);
