import type { Writable } from 'node:stream';
import { defer, filter, finalize, map, startWith, tap } from 'rxjs';
import type { Sink } from '../sinks/Sink';
import { writeTo } from '../sinks/writeTo';
import { HEADER, serializeEvent } from './format';
import { isRecorded, RecordingFile } from './RecordingFile';

/**
 * Writes a recording to a file, or to a stream, which it leaves open. Unlike the `record` option it
 * captures no file changes, and its failure does not end the run.
 */
export function jsonlSink(target: string | Writable): Sink {
  if (typeof target !== 'string')
    return (events$) =>
      events$.pipe(filter(isRecorded), map(serializeEvent), startWith(HEADER), writeTo(target));
  return (events$) =>
    defer(() => {
      const file = new RecordingFile(target);
      return events$.pipe(
        tap((event) => file.write(event)),
        finalize(() => file.close()),
      );
    });
}
