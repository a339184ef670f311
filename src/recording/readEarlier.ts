import { existsSync, renameSync, rmSync, statSync } from 'node:fs';
import { HarnessError } from '../events/HarnessError';
import type { HarnessEvent } from '../events/HarnessEvent';
import { livingRun } from '../process/liveness';
import { earlierOf } from '../steps/Recording';
import { HEADER } from './format';
import { readEvents } from './readEvents';
import { RecordedCalls } from './RecordedCalls';
import { RecordingFile } from './RecordingFile';

/**
 * Reads the recording that a run resumes. That run writes its own afresh, and can die before it has
 * repeated all of this one. So first this is saved beside it, as `<file>.earlier`, which is read too.
 */
export function readEarlier(path: string, recordTo: string | undefined): RecordedCalls {
  // A run may resume the file that it records to, even the first time, or when it died before its first line.
  const isBlank = path === recordTo && (statSync(path, { throwIfNoEntry: false })?.size ?? 0) < HEADER.length;
  function* events(): Generator<HarnessEvent> {
    const seen = new Set<string>();
    for (const event of existsSync(earlierOf(path)) ? readEvents(earlierOf(path)) : []) {
      seen.add(event.metadata.runId);
      yield event;
    }
    for (const event of isBlank ? [] : readEvents(path)) if (!seen.has(event.metadata.runId)) yield event;
  }

  const calls = new RecordedCalls(events());
  const living = livingRun(calls.runIds.at(-1) ?? '');
  if (living?.recordsTo.includes(path)) {
    throw new HarnessError(
      'RUN_IN_PROGRESS',
      `The run in ${path} is still at work (process ${living.pid}). Wait for it, or stop it first.`,
    );
  }
  if (recordTo !== undefined && calls.runIds.length > 0) {
    const draft = `${earlierOf(recordTo)}.new`;
    rmSync(draft, { force: true });
    const file = new RecordingFile(draft);
    try {
      for (const event of events()) file.write(event);
      renameSync(draft, earlierOf(recordTo));
    } finally {
      file.close();
      rmSync(draft, { force: true });
    }
  }
  return calls;
}

/** For a recording that is whole by itself. */
export function dropEarlier(path: string): void {
  if (existsSync(earlierOf(path))) rmSync(earlierOf(path));
}
