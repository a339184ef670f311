import { existsSync, statSync } from 'node:fs';
import { HarnessError } from '../events/HarnessError';
import type { HarnessEvent } from '../events/HarnessEvent';
import { findLiveRun } from '../process/liveness';
import { earlierPath } from '../steps/Recording';
import { readEarlierRuns } from './earlierRuns';
import { HEADER } from './format';
import { readEvents } from './readEvents';
import { RecordedCalls } from './RecordedCalls';

/** Reads the recording that a run resumes, and refuses one whose run is still at work. */
export function loadForResume(path: string, recordTo: string | undefined): RecordedCalls {
  const calls = readWithEarlier(path, { mayBeBlank: path === recordTo });
  const living = findLiveRun(calls.runIds.at(-1) ?? '');
  if (living?.recordsTo.includes(path)) {
    throw new HarnessError(
      'RUN_IN_PROGRESS',
      `The run in ${path} is still at work (process ${living.pid}). Wait for it, or stop it first.`,
    );
  }
  return calls;
}

/**
 * Reads a recording together with its `.earlier` file. A run may resume the file that it records to, even the first
 * time or when it died before its first line, and so that file may be blank.
 */
export function readWithEarlier(path: string, { mayBeBlank }: { mayBeBlank: boolean }): RecordedCalls {
  const isBlank = mayBeBlank && (statSync(path, { throwIfNoEntry: false })?.size ?? 0) < HEADER.length;
  const hasEarlier = existsSync(earlierPath(path));
  const earlier = hasEarlier ? readEarlierRuns(earlierPath(path)) : undefined;
  function* events(): Generator<HarnessEvent> {
    // A resume that died before it emptied the recording has left that run in both files.
    const seen = new Set(earlier?.runIds);
    for (const event of hasEarlier && !earlier ? readEvents(earlierPath(path)) : []) {
      seen.add(event.metadata.runId);
      yield event;
    }
    for (const event of isBlank ? [] : readEvents(path)) if (!seen.has(event.metadata.runId)) yield event;
  }
  return new RecordedCalls(events(), earlier);
}
