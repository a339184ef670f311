import { TestScheduler } from 'rxjs/testing';
import { HarnessError } from '../events/HarnessError';
import type { Selector } from '../events/Selector';

/** What each letter of a diagram stands for: a topic, or some of an event's fields, to any depth. */
export type MarbleValues = Readonly<
  Record<string, Selector | { readonly topic?: Selector; readonly [field: string]: unknown }>
>;

/** A letter of a diagram, or the `|` or `#` that ends it. */
export interface Marble {
  frame: number;
  letter: string;
}

/** What a diagram shows: a run's events, or what a pipeline makes of them. */
export type Drawn = 'run' | 'pipeline';

export const END = '|';
export const FAILURE = '#';

// Outside TestScheduler.run(), RxJS counts 10 ms to a frame.
class MillisecondFrames extends TestScheduler {
  static override frameTimeFactor = 1;
}

/** Reads a diagram with RxJS's own parser, and refuses one that nothing could match. */
export function parseMarbles(
  diagram: string,
  values: Readonly<Record<string, unknown>>,
  drawn: Drawn,
): Marble[] {
  const refuse = (problem: string): never => {
    throw new HarnessError('INVALID_USAGE', `The diagram ${JSON.stringify(diagram)} ${problem}`);
  };
  if (typeof diagram !== 'string') refuse('is not text. Write it as in toBe("s 99ms (c|)", values).');
  if (drawn === 'run' && /[#!]/.test(diagram)) {
    refuse("has a # or a !. Every run ends in |; one that fails has a 'harness:error' event before that.");
  }
  if (diagram.includes('!')) refuse('has a !. To end a pipeline early, give it take() or takeUntil().');

  const spaced = diagram.replace(/\s/g, ' ');
  const marbles = MillisecondFrames.parseMarbles(spaced, undefined, undefined, false, true).map(
    ({ frame, notification }) => ({
      // 1.1s comes to 1100.0000000000002.
      frame: Math.round(frame),
      letter:
        notification.kind === 'N' ? String(notification.value) : notification.kind === 'C' ? END : FAILURE,
    }),
  );
  for (const { letter } of marbles) {
    if (letter === END || letter === FAILURE) continue;
    if (drawn === 'run' ? values[letter] : letter in values) continue;
    const hint = /\d/.test(letter) ? ' A time is in ms, s or m, and has a space on each side.' : '';
    const wanted = drawn === 'run' ? 'a topic or a partial event' : 'a value';
    refuse(`has "${letter}", which the values lack. Give it ${wanted}.${hint}`);
  }
  return marbles;
}
