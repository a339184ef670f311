import { statSync } from 'node:fs';
import { noop } from 'rxjs';
import type { Selection } from '../board/CodingInput';
import type { HarnessEvent } from '../events/HarnessEvent';
import { isMarkedAlive, isRunAlive } from '../process/isRunAlive';
import { tryRead } from '../process/tryRead';
import type { Invocation, Journal } from '../recording/Journal';
import type { Outcome } from '../sinks/overview/outcome';
import { RunOverview } from '../sinks/overview/RunOverview';
import type { TaskOverview } from '../sinks/overview/TaskTable';

/** A run, as its journal has it now. */
export interface StoredRun {
  journal: Journal;
  invocation: Invocation<Selection & { branch?: unknown }>;
  overview: RunOverview;
  outcome: Outcome;
  /** In milliseconds since 1970, like `activeAt`, the time of its last event. */
  startedAt: number;
  activeAt: number;
}

/** Gets each event with its task. It may get an event twice. */
type Visitor = (event: HarnessEvent, task?: TaskOverview) => void;

/** Reads a journal, whether its run is at work, has ended or was killed. */
export function readRun(journal: Journal, visit: Visitor = noop): StoredRun {
  const invocation = journal.load();
  const read = (): RunOverview => {
    const overview = new RunOverview();
    for (const event of journal.events()) visit(event, overview.add(event));
    return overview;
  };
  let overview = read();
  if (!overview.closing && !isLive(journal, isRunAlive)) {
    // The run may have ended in order just after the first reading.
    overview = read();
    overview.markDead();
  }
  const savedAt = statSync(journal.folder).mtimeMs;
  return {
    journal,
    invocation,
    overview,
    outcome: overview.startedAt === undefined ? 'failed' : overview.outcome,
    startedAt: overview.startedAt ?? savedAt,
    activeAt: overview.latest || savedAt,
  };
}

/** How a run stands. One that recorded nothing has failed at its start. */
export function readOutcome(journal: Journal): Outcome {
  return readRun(journal).outcome;
}

/** Whether a journal's run has not let go of its folder yet. It reads only the first event. */
export function isLive(journal: Journal, isAlive = isMarkedAlive): boolean {
  const test = (): boolean => {
    const [first] = journal.events();
    return first !== undefined && isAlive(journal.recording, first.metadata.runId);
  };
  return tryRead(test) ?? false;
}

/** What was run, such as `run tasks.md`. */
export function describeInvocation({ command, argument }: Omit<Invocation, 'flags'>): string {
  return `${command === 'flow' ? 'run' : command} ${argument}`;
}

/** Each completes the sentence "The run …". */
export const OUTCOME_PHRASES: Readonly<Record<Outcome, string>> = {
  running: 'is at work',
  complete: 'is complete',
  failed: 'failed',
  waiting: 'waits for a person',
  stopped: 'stopped at a limit',
  interrupted: 'was interrupted',
};
