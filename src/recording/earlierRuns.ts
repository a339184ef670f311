// The format of `<file>.earlier`. Version 1 was a recording of all the events of the earlier runs. Version 2 has only
// the steps that a resume can use. What the other events said is in its header, and on the first event of each step.
import type { EarlierParts, HarnessEvent } from '../events/HarnessEvent';
import type { Tally } from '../events/Tally';
import { FORMAT, serializeEvent } from './format';
import { damaged, readEvents, readHeader } from './readEvents';
import type { RecordedCommand } from './RecordedCommands';
import type { Interval } from './RecordedTiming';

const VERSION = 2;

/** What a resume needs of the runs before it. It is stored format. */
export interface EarlierRuns {
  runIds: readonly string[];
  spent: Tally;
  /** Only there until the recording holds it. An older release wrote none. */
  parts?: EarlierParts;
  steers: readonly RecordedCommand[];
  calledWorkflows: readonly (readonly [id: string, inputHash: string])[];
  steps: readonly EarlierStep[];
}

/** A call with its events, or the one event of a check, a memo or a question. */
export interface EarlierStep {
  events: [HarnessEvent, ...HarnessEvent[]];
  isReusable: boolean;
  interval?: Interval;
}

type StoredEvent = HarnessEvent & { earlierStep?: Omit<EarlierStep, 'events'> };

export function serializeHeader({ steps, ...runs }: EarlierRuns): string {
  return `${JSON.stringify({ format: FORMAT, version: VERSION, ...runs })}\n`;
}

/** One line for each event. */
export function serializeStep({ events: [first, ...rest], ...earlierStep }: EarlierStep): string[] {
  return [{ ...first, earlierStep }, ...rest].map(serializeEvent);
}

/** Gives `undefined` for a file of another version. */
export function readEarlierRuns(path: string): EarlierRuns | undefined {
  const { format, version, ...runs } = readHeader(path);
  if (version !== VERSION) return undefined;
  const { runIds, spent, steers, calledWorkflows } = runs;
  if (!spent || ![runIds, steers, calledWorkflows].every(Array.isArray))
    throw damaged(path, 'line 1 does not describe the earlier runs');

  const steps: EarlierStep[] = [];
  for (const event of readEvents(path, VERSION) as Iterable<StoredEvent>) {
    if (event.earlierStep) steps.push({ ...event.earlierStep, events: [event] });
    else steps.at(-1)?.events.push(event);
    delete event.earlierStep;
  }
  return { ...(runs as Omit<EarlierRuns, 'steps'>), steps };
}
