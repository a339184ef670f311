import { HarnessError } from '../events/HarnessError';
import type { HarnessEvent } from '../events/HarnessEvent';
import { matcher, type Selector } from '../events/Selector';
import type { Harness } from '../harness/Harness';
import { describeMismatch, type TimedEvent } from './describeMismatch';
import { type MarbleValues, parseMarbles } from './parseMarbles';
import { type RunOutcome, runVirtually, validateHarness } from './runVirtually';

export interface RunExpectation<State, Result> {
  /** Runs the harness, and rejects unless its events are as drawn. `|` is its end, failed or not. */
  toBe(marbles: string, values?: MarbleValues): Promise<RunOutcome<State, Result>>;
}

/**
 * A marble test for any workflow, async ones included. It runs on a virtual clock, where a frame is 1 ms.
 * The diagram shows the events that match any of the selectors or, with none, every event.
 *
 * @example
 * await expectRun(Nap.create(), 'task').toBe('s 3599999ms (c|)', {
 *   s: 'task:start',
 *   c: { topic: 'task:complete', id: 'T1' },
 * });
 */
export function expectRun<State extends object, Input, Result>(
  harness: Harness<State, Input, Result>,
  ...selectors: (Selector | readonly Selector[])[]
): RunExpectation<State, Result> {
  const matchers = selectors.flat().filter(Boolean).map(matcher);
  const isSelected = (event: HarnessEvent): boolean =>
    matchers.length === 0 || matchers.some((matches) => matches(event));

  return {
    async toBe(marbles, values = {}) {
      validateHarness(harness, 'The first argument of expectRun()');
      const expected = parseMarbles(marbles, values);
      const outcome = await runVirtually(harness);
      const { events, duration, error } = outcome;
      const start = Number(events[0]?.timestamp);
      const seen: TimedEvent[] = events
        .filter(isSelected)
        .map((event) => ({ frame: +event.timestamp - start, event }));

      const problem = describeMismatch(expected, [...seen, { frame: duration }], values);
      if (!problem) return outcome;
      const failure = error ? `\n\nThe run failed: ${error.message}` : '';
      throw new HarnessError('MARBLE_MISMATCH', problem + failure, { cause: error });
    },
  };
}
