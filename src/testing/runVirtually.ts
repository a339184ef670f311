import timers from 'node:timers';
import { codeOf, HarnessError, toError } from '../events/HarnessError';
import type { HarnessEvent } from '../events/HarnessEvent';
import type { Harness } from '../harness/Harness';
import { eventText } from './eventText';
import { RealIo } from './RealIo';
import { timeText } from './timeText';
import { VirtualClock } from './VirtualClock';

const MAX_TIMERS = 100_000;
/** Real waits of a millisecond. Counted, not timed, so that a busy machine is given longer. */
const MAX_WAITS = 2000;
/** How many timers an abandoned run gets for its `finally` blocks. */
const MAX_LAST_TIMERS = 1000;

// Taken now: the virtual clock replaces them, in this module too.
const { setImmediate: realImmediate, setTimeout: realTimeout } = timers;
const promisesDrained = (): Promise<void> => new Promise((resolve) => realImmediate(resolve));
const realMillisecond = (): Promise<void> => new Promise((resolve) => realTimeout(resolve, 1));

/** How a run on the virtual clock ended. */
export interface RunOutcome<State, Result> {
  /** Unless the run failed. */
  result?: Result;
  /** What the run failed with. */
  error?: Error;
  state: State;
  /** All of them, whatever the `history` option says. */
  events: HarnessEvent[];
  /** In virtual milliseconds. */
  duration: number;
}

/** Runs a harness to its end on a virtual clock. A failed run is an outcome; a faulty test rejects. */
export async function runVirtually<State extends object, Input, Result>(
  harness: Harness<State, Input, Result>,
): Promise<RunOutcome<State, Result>> {
  const clock = new VirtualClock();
  const realIo = new RealIo();
  const events: HarnessEvent[] = [];
  let ending: { result: Result } | { error: Error } | undefined;
  try {
    harness.events$.subscribe((event) => events.push(event));
    harness.run().then(
      ({ result }) => (ending = { result }),
      (error: unknown) => (ending = { error: toError(error) }),
    );
    const stuck = await advance(clock, realIo, () => ending !== undefined);
    if (stuck) throw new HarnessError('RUN_STUCK', `${stuck}${stillOpen(events)}`);
  } catch (error) {
    harness.abort(error);
    await windDown(clock, () => ending !== undefined);
    throw error;
  } finally {
    realIo.stop();
    clock.restore();
  }

  const outcome: RunOutcome<State, Result> = { ...ending, state: harness.state, events, duration: 0 };
  const [first, last] = [events[0], events.at(-1)];
  // With no event, the harness refused to run.
  if (!first || !last || codeOf(outcome.error) === 'UNSCRIPTED_CALL') throw outcome.error;
  return { ...outcome, duration: +last.timestamp - +first.timestamp };
}

/** Moves the clock whenever nothing else can move. Gives the reason if the run does not end. */
async function advance(
  clock: VirtualClock,
  realIo: RealIo,
  hasEnded: () => boolean,
): Promise<string | undefined> {
  let [fired, waits] = [0, 0];
  for (await promisesDrained(); !hasEnded(); await promisesDrained()) {
    const io = realIo.list();
    if (io.length === 0 && clock.hasTimers) {
      if (fired++ === MAX_TIMERS) return endless(clock.frame);
      waits = 0;
      clock.next();
    } else {
      if (waits++ === MAX_WAITS) return io.length > 0 ? slowIo(clock.frame, io) : idle(clock.frame);
      await realMillisecond();
    }
  }
  return undefined;
}

async function windDown(clock: VirtualClock, hasEnded: () => boolean): Promise<void> {
  for (let fired = 0; fired < MAX_LAST_TIMERS; fired++) {
    await promisesDrained();
    if (hasEnded() || !clock.hasTimers) return;
    try {
      clock.next();
    } catch {
      // The first error is the one to report.
    }
  }
}

const endless = (frame: number): string =>
  `The run has not ended after ${MAX_TIMERS} timers and ${timeText(frame)} of virtual time. Look for an interval, a poll or a retry that never stops.`;

const slowIo = (frame: number, io: string[]): string =>
  `At ${timeText(frame)}, the run has waited two real seconds for real I/O (${[...new Set(io)].join(', ')}), and the virtual clock cannot skip that. Give it a fakeRunner(), and stand in for slow processes and the network.`;

const idle = (frame: number): string =>
  `At ${timeText(frame)}, the run can never finish: no timer is set, and nothing happened for two real seconds. Look for a promise that never settles, an Observable that never completes, or a timer from before the run.`;

function stillOpen(events: HarnessEvent[]): string {
  const open = new Map<string, HarnessEvent>();
  for (const event of events) {
    if (/^(phase:|task:|agent:session_)start$/.test(event.topic)) open.set(event.metadata.spanId, event);
    if (/^((phase|task):(complete|failed)|agent:session_end)$/.test(event.topic))
      open.delete(event.metadata.spanId);
  }
  const lines = [...open.values()].slice(-10).map((event) => `\n  ${eventText(event)}`);
  return lines.length > 0 ? `\nStill open:${lines.join('')}` : '';
}
