import { Agent, defineHarness, ofType } from '@openharness/sdk';
import { fakeRunner, reply } from '@openharness/sdk/testing';
import { filter, map, timer } from 'rxjs';
import { assertLaws } from '../../src/testing/assertLaws';
import { runVirtually } from '../../src/testing/runVirtually';

export class Echo extends Agent {}

/** Repeats the caller's text, after as many milliseconds as the number in it says. */
export const slowEcho = () =>
  fakeRunner({
    Echo: ({ prompt, input = prompt }) => reply(input, { delay: Number(/\d+/.exec(input)?.[0] ?? 0) }),
  });

/** Runs a body with the agent `echo` on the virtual clock, and holds its events to the laws. */
export async function play(
  run,
  { agents = {}, controls = [], send = [], runner = slowEcho(), ...options } = {},
) {
  const harness = defineHarness({ agents: { echo: Echo, ...agents }, run }).create(undefined, {
    runner,
    ...options,
  });
  for (const control of controls) harness.control(control);
  for (const command of send) harness.send(command);
  const outcome = await runVirtually(harness);
  assertLaws(outcome.events, { isLive: options.mode !== 'replay' });
  const { events } = outcome;
  const all = (topic) => events.filter((event) => event.topic === topic);
  return {
    ...outcome,
    all,
    prompts: runner.requests?.map(({ prompt }) => prompt),
    frames: (topic) => all(topic).map(({ timestamp }) => timestamp - events[0].timestamp),
    statuses: all('harness:status').map(({ message }) => message),
    topics: events.map(({ topic }) => topic),
  };
}

/** A control that sends a command at a time. */
export const at = (ms, command) => () => timer(ms).pipe(map(() => command));

/** A control that sends a command at once for each matching event. */
export const on =
  (selector, command, fits = () => true) =>
  (events$) =>
    events$.pipe(
      ofType(selector),
      filter(fits),
      map(() => command),
    );

export const answer = (value, id = 'go') => ({ kind: 'answer', id, value });
export const cancel = (taskId) => ({ kind: 'cancel', taskId });
export const steer = (taskId, text) => ({ kind: 'steer', taskId, text });
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const code = (error) => error.code;
