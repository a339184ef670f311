import { Agent, defineHarness } from '@openharness/sdk';
import { of } from 'rxjs';
import { assertLaws } from '../../src/testing/assertLaws';

export class Echo extends Agent {
  execute(prompt) {
    return this.ask(prompt);
  }
}

export const reply = (output) => ({ kind: 'session_end', output }) as const;
export const echoRunner = ({ prompt }) => of(reply(prompt));
export const turn = () => new Promise((resolve) => setImmediate(resolve));
export const aborted = (signal) => new Promise((_, reject) => (signal.onabort = () => reject(signal.reason)));

/** A harness around `run`, with one agent, `echo`, whose model repeats the prompt. */
export const harnessOf = (run, options = {}) =>
  defineHarness({ agents: { echo: Echo }, runner: echoRunner, run }).create(undefined, options);

/** Runs a harness to its end, good or bad, and holds its events to the laws. */
export async function outcomeOf(harness) {
  const events = [];
  harness.on('*', (event) => events.push(event));
  const ending = await harness.run().then(
    ({ result }) => ({ result }),
    (error) => ({ error }),
  );
  assertLaws(events);
  return { ...ending, events, lines: events.slice(1, -1).map(line) };
}

export const ran = (run, options?) => outcomeOf(harnessOf(run, options));

/** An event in a few words: `task:failed T1 cancelled`. */
export const line = (event) =>
  [event.topic, event.id ?? event.name ?? event.step, event.cancelled && 'cancelled']
    .filter(Boolean)
    .join(' ');

export const withTopic = (events, topic) => events.filter((event) => event.topic === topic);

/** Each call as `prompt@task`. */
export const callsIn = (events) =>
  withTopic(events, 'agent:session_start').map(({ prompt, metadata }) => `${prompt}@${metadata.taskId}`);

/** For each task, the name of the phase or task that it started in, or `run`. */
export function parentsIn(events) {
  const starts = events.filter((event) => event.status === 'start');
  const nameOf = (spanId) => {
    const start = starts.find(({ metadata }) => metadata.spanId === spanId);
    return start?.id ?? start?.name ?? 'run';
  };
  return Object.fromEntries(
    withTopic(starts, 'task:start').map((e) => [e.id, nameOf(e.metadata.parentSpanId)]),
  );
}

export const muteErrors = () => jest.spyOn(console, 'error').mockImplementation(() => {});

afterEach(() => {
  jest.restoreAllMocks();
  jest.useRealTimers();
});
