import { AsyncResource } from 'node:async_hooks';
import { syncBuiltinESMExports } from 'node:module';
import type * as FakeTimers from '@sinonjs/fake-timers';
import { HarnessError } from '../events/HarnessError';

type Callback = (...args: unknown[]) => void;

const SCHEDULING = ['setTimeout', 'setInterval', 'setImmediate'] as const;
const CLEARING = ['clearTimeout', 'clearInterval', 'clearImmediate'] as const;

let installed = false;

/** Stands in for the timers and clocks of the process, from construction until `restore()`. */
export class VirtualClock {
  private readonly clock: FakeTimers.Clock;
  private readonly start = Date.now();
  private readonly realTimeout = AbortSignal.timeout;

  constructor() {
    assertRealTimers();
    // Loaded only now, since the library treats whatever `Date` it finds as the real one.
    const { install } = require('@sinonjs/fake-timers') as typeof FakeTimers;
    this.clock = install({
      now: this.start,
      toFake: [...SCHEDULING, ...CLEARING, 'Date', 'performance', 'hrtime'],
      ignoreMissingTimers: true,
      shouldClearNativeTimers: true,
    });
    installed = true;
    for (const method of SCHEDULING) this.bindCallbacks(method);
    AbortSignal.timeout = timeoutSignal;
    syncBuiltinESMExports();
  }

  /** Milliseconds since the start. */
  get frame(): number {
    return this.clock.now - this.start;
  }

  get hasTimers(): boolean {
    return this.clock.countTimers() > 0;
  }

  /** Jumps to the next timer and fires it. */
  next(): void {
    this.clock.next();
  }

  /** Restores the real timers, and drops the pending fake ones. */
  restore(): void {
    this.clock.uninstall();
    AbortSignal.timeout = this.realTimeout;
    syncBuiltinESMExports();
    installed = false;
  }

  // A fake timer would fire in the async context of the clock, and its events would lose their task.
  private bindCallbacks(method: (typeof SCHEDULING)[number]): void {
    const schedule = this.clock[method] as (callback: Callback, ...rest: unknown[]) => unknown;
    const bound = (callback: Callback, ...rest: unknown[]): unknown => {
      const fire: Callback = (...args) => {
        // Otherwise a 0 ms delay set inside a timer would take a frame, unlike under TestScheduler.
        Object.assign(this.clock, { duringTick: false });
        callback(...args);
      };
      return schedule(AsyncResource.bind(fire), ...rest);
    };
    // The function also holds what uninstall() needs to put the real one back.
    Object.assign(this.clock, { [method]: Object.assign(bound, schedule) });
  }
}

function timeoutSignal(ms: number): AbortSignal {
  const controller = new AbortController();
  setTimeout(() => controller.abort(new DOMException('The operation timed out.', 'TimeoutError')), ms);
  return controller.signal;
}

function assertRealTimers(): void {
  if (installed) {
    throw new HarnessError(
      'INVALID_USAGE',
      'Another run is on the virtual clock, and a process has only one. Await each expectRun() and explore() before the next, and keep them out of concurrent tests.',
    );
  }
  // The marks of sinon (which jest and vitest use), of jest's legacy timers, and of node:test.
  const marks = ['clock', '_isMockFunction', 'isMock'];
  if ('clock' in setTimeout || marks.some((mark) => mark in Date || mark in setInterval)) {
    throw new HarnessError(
      'INVALID_USAGE',
      'Fake timers are already on, and this test brings its own clock. Call jest.useRealTimers(), or its like in your framework, first.',
    );
  }
}
