import { createHook } from 'node:async_hooks';
import timers from 'node:timers';
import type { Observable, Subscription } from 'rxjs';
import { codeOf, HarnessError, toError } from '../events/HarnessError';
import type { HarnessEvent } from '../events/HarnessEvent';
import { ENDINGS, OPENINGS } from '../events/Selector';
import type { Harness } from '../harness/Harness';
import { isRehearsalKey } from '../runners/defaultRunner';
import { requireScope } from '../scope/findScope';
import { tearDown } from '../scope/Scope';
import { formatEvent, formatTime } from './format';
import type { Drawn } from './parseMarbles';
import { VirtualClock } from './VirtualClock';

const MAX_TIMERS = 100_000;
/** Real 1 ms waits before a run counts as stuck. Counted, not timed, so that a busy machine gets longer. */
const MAX_WAITS = 2000;
/** How many timers an abandoned run gets for its `finally` blocks. */
const MAX_LAST_TIMERS = 1000;

// Saved at load time, since the virtual clock replaces them in this module too.
const { setImmediate: realImmediate, setTimeout: realTimeout } = timers;
const promisesDrained = (): Promise<void> => new Promise((resolve) => realImmediate(resolve));
const realMillisecond = (): Promise<void> => new Promise((resolve) => realTimeout(resolve, 1));

/** How a run on the virtual clock ended. */
export interface RunOutcome<State, Result> {
  /** Absent if the run failed. */
  result?: Result;
  /** What the run failed with. */
  error?: Error;
  state: State;
  /** All events, whatever the `history` option says. */
  events: HarnessEvent[];
  /** In virtual milliseconds. */
  duration: number;
}

/**
 * Runs a harness to its end on a virtual clock. A failed run is an outcome; a faulty test rejects. A `pipeline` is
 * subscribed just before the run, and the clock goes on after the run for as long as the pipeline may still emit.
 */
export async function runVirtually<State extends object, Input, Result>(
  harness: Harness<State, Input, Result>,
  pipeline?: (clock: VirtualClock) => Observable<unknown>,
): Promise<RunOutcome<State, Result>> {
  const clock = new VirtualClock();
  const realIo = new RealIo();
  const events: HarnessEvent[] = [];
  let ending: { result: Result } | { error: Error } | undefined;
  let watching: Subscription | undefined;
  try {
    harness.events$.subscribe((event) => events.push(event));
    watching = pipeline?.(clock).subscribe();
    harness.on('harness:start', () => requireScope().run.set(isRehearsalKey, true));
    harness.run().then(
      ({ result }) => (ending = { result }),
      (error: unknown) => (ending = { error: toError(error) }),
    );
    const stuck = await advance('run', clock, realIo, () => ending !== undefined);
    if (stuck) throw new HarnessError('RUN_STUCK', `${stuck}${listOpenSpans(events)}`);
    const isQuiet = (): boolean => watching?.closed || (!clock.hasTimers && realIo.list().length === 0);
    const endless = watching && (await advance('pipeline', clock, realIo, isQuiet));
    if (endless) throw new HarnessError('RUN_STUCK', endless);
  } catch (error) {
    harness.abort(error);
    await windDown(clock, () => ending !== undefined);
    throw error;
  } finally {
    realIo.stop();
    // A teardown of the pipeline is the user's code, and the real clock must come back even if it throws.
    tearDown(() => watching?.unsubscribe());
    clock.restore();
  }

  const outcome: RunOutcome<State, Result> = { ...ending, state: harness.state, events, duration: 0 };
  const [first, last] = [events[0], events.at(-1)];
  // With no event, the harness refused to run.
  if (!first || !last || codeOf(outcome.error) === 'UNSCRIPTED_CALL') throw outcome.error;
  return { ...outcome, duration: +last.timestamp - +first.timestamp };
}

/** Advances the clock whenever no promise or I/O is pending. Returns the reason if the run is stuck. */
async function advance(
  drawn: Drawn,
  clock: VirtualClock,
  io: RealIo,
  hasEnded: () => boolean,
): Promise<string | undefined> {
  let [fired, waits] = [0, 0];
  for (await promisesDrained(); !hasEnded(); await promisesDrained()) {
    const pending = io.list();
    if (pending.length === 0 && clock.hasTimers) {
      if (fired++ === MAX_TIMERS) return endlessMessage(drawn, clock.frame);
      waits = 0;
      clock.next();
    } else {
      if (waits++ === MAX_WAITS) return stalledMessage(drawn, clock.frame, pending);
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

const endlessMessage = (drawn: Drawn, frame: number): string =>
  `The ${drawn} has not ended after ${MAX_TIMERS} timers and ${formatTime(frame)} of virtual time. Look for an interval, a poll or a retry that never stops.`;

function stalledMessage(drawn: Drawn, frame: number, io: string[]): string {
  return io.length > 0
    ? `At ${formatTime(frame)}, the ${drawn} has waited two real seconds for real I/O (${[...new Set(io)].join(', ')}), and the virtual clock cannot skip that. Give it a fakeRunner(), and stand in for slow processes and the network.`
    : `At ${formatTime(frame)}, the run can never finish: no timer is set, and nothing happened for two real seconds. Look for a promise that never settles, an Observable that never completes, or a timer from before the run.`;
}

function listOpenSpans(events: HarnessEvent[]): string {
  const open = new Map<string, HarnessEvent>();
  for (const event of events) {
    if (OPENINGS.has(event.topic)) open.set(event.metadata.spanId, event);
    if (ENDINGS.has(event.topic)) open.delete(event.metadata.spanId);
    if (event.topic === 'harness:question') open.set(event.callId, event);
    if (event.topic === 'harness:answer') open.delete(event.callId);
    if (event.topic === 'harness:command' && event.kind === 'pause') open.set('pause', event);
    if (event.topic === 'harness:command' && event.kind === 'continue') open.delete('pause');
  }
  const lines = [...open.values()].slice(-10).map((event) => `\n  ${formatEvent(event)}`);
  return lines.length > 0 ? `\nStill open:${lines.join('')}` : '';
}

/** Throws unless given a harness. A common mistake is to pass the workflow itself. */
export function validateHarness(given: unknown, where: string): void {
  if ((given as Partial<Harness> | undefined)?.events$) return;
  throw new HarnessError(
    'INVALID_USAGE',
    `${where} is not a harness. Give it Workflow.create(input, options), and do not call run() on that.`,
  );
}

// The names that process.getActiveResourcesInfo() gives.
const REQUEST = /^(FSReq|CloseReq|Get(Addr|Name)InfoReq|ConnectWrap)/;
const HANDLE = /^(ProcessWrap|PipeWrap|TCPSocketWrap)$/;

/** Tracks pending real I/O: file operations, and new processes and sockets. Call `stop()` afterwards. */
class RealIo {
  private readonly before: string[];
  // Node 26 does readFile and writeFile as one job each, which only a hook can see.
  private readonly fileJobs = new Set<number>();
  private readonly hook = createHook({
    init: (id, type) => type === 'FSREQCALLBACK' && this.fileJobs.add(id),
    before: (id) => this.fileJobs.delete(id),
  }).enable();

  constructor() {
    // These open on first use, and must not be mistaken for the run's own pipes.
    void [process.stdout, process.stderr];
    this.before = process.getActiveResourcesInfo();
  }

  /** The kinds of I/O that are pending now. */
  list(): string[] {
    const now = process.getActiveResourcesInfo();
    const count = (kinds: string[], kind: string): number => kinds.filter((other) => other === kind).length;
    const isNew = (kind: string): boolean => count(now, kind) > count(this.before, kind);
    const listed = now.filter((kind) => REQUEST.test(kind) || (HANDLE.test(kind) && isNew(kind)));
    return this.fileJobs.size > 0 ? [...listed, 'FSReqCallback'] : listed;
  }

  stop(): void {
    this.hook.disable();
  }
}
