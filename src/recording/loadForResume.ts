import { existsSync, renameSync, rmSync, statSync } from 'node:fs';
import { HarnessError } from '../events/HarnessError';
import type { HarnessEvent } from '../events/HarnessEvent';
import { findLiveRun } from '../process/liveness';
import { earlierPath } from '../steps/Recording';
import { HEADER } from './format';
import { readEvents } from './readEvents';
import { RecordedCalls } from './RecordedCalls';
import { RecordingFile } from './RecordingFile';

/**
 * Reads the recording that a run resumes. The resumed run starts its own recording afresh, and can die before it has
 * repeated all the old events. So they are first saved beside the new file as `<file>.earlier`, which is read too.
 */
export function loadForResume(path: string, recordTo: string | undefined): RecordedCalls {
  // A run may resume the file that it records to, even the first time, or when it died before its first line.
  const isBlank = path === recordTo && (statSync(path, { throwIfNoEntry: false })?.size ?? 0) < HEADER.length;
  function* events(): Generator<HarnessEvent> {
    const seen = new Set<string>();
    for (const event of existsSync(earlierPath(path)) ? readEvents(earlierPath(path)) : []) {
      seen.add(event.metadata.runId);
      yield event;
    }
    for (const event of isBlank ? [] : readEvents(path)) if (!seen.has(event.metadata.runId)) yield event;
  }

  const calls = new RecordedCalls(events());
  const living = findLiveRun(calls.runIds.at(-1) ?? '');
  if (living?.recordsTo.includes(path)) {
    throw new HarnessError(
      'RUN_IN_PROGRESS',
      `The run in ${path} is still at work (process ${living.pid}). Wait for it, or stop it first.`,
    );
  }
  if (recordTo !== undefined && calls.runIds.length > 0) {
    const draft = `${earlierPath(recordTo)}.new`;
    rmSync(draft, { force: true });
    const file = new RecordingFile(draft);
    try {
      for (const event of events()) file.write(event);
      renameSync(draft, earlierPath(recordTo));
    } finally {
      file.close();
      rmSync(draft, { force: true });
    }
  }
  return calls;
}

/** Deletes the `.earlier` file of a recording that no longer needs it. */
export function dropEarlier(path: string): void {
  if (existsSync(earlierPath(path))) rmSync(earlierPath(path));
}
