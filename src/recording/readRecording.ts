import { setImmediate } from 'node:timers/promises';
import { defer, type Observable } from 'rxjs';
import type { HarnessEvent } from '../events/HarnessEvent';
import { readEvents } from './readEvents';

/**
 * The events of a recording, as a cold Observable that reads the file as it goes. Every operator and
 * sink takes it as it takes a live run.
 *
 * @example
 * readRecording('run.jsonl').pipe(usage(), last())
 */
export function readRecording(path: string): Observable<HarnessEvent> {
  return defer(async function* () {
    let count = 0;
    for (const event of readEvents(path)) {
      yield event;
      // Lets timers and I/O run, so that a sink downstream can drain.
      if (++count % 256 === 0) await setImmediate();
    }
  });
}
