import type { StatusEvent } from '../../../events/HarnessEvent';
import { Bar } from './Bar';
import { textOf } from './textOf';

/** Begins the attempt that a status announces. Gives the one before it, which has thereby failed. */
export function beginAttempt(lane: Bar, status: StatusEvent, number: number): Bar | undefined {
  if (lane.attempts.length === 0 && number > 1) adoptStory(lane, add(lane, number - 1));
  const failed = lane.attempts.at(-1);
  if (failed)
    Object.assign(failed, { end: +status.timestamp, outcome: 'failed', error: textOf(status.message) });
  lane.story.push(add(lane, number).beginAt(status));
  return failed;
}

function add(lane: Bar, number: number): Bar {
  const attempt = new Bar('attempt', `Attempt ${number}`, lane);
  lane.attempts.push(attempt);
  return attempt;
}

// Nothing announces a first attempt: it is all that came before the second.
function adoptStory(lane: Bar, first: Bar): void {
  Object.assign(first, { start: lane.start, tally: lane.tally, story: lane.story });
  for (const item of first.story) if (item instanceof Bar) item.parent = first;
  lane.story = [first];
}
