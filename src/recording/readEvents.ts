import { closeSync, openSync, readSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { defer, type Observable } from 'rxjs';
import { codeOf, HarnessError, toError } from '../events/HarnessError';
import type { HarnessEvent } from '../events/HarnessEvent';
import { FORMAT, parseEvent, VERSION } from './format';

/** The events of a recording, read as they are asked for. A last line that a crash cut off is dropped. */
export function* readEvents(path: string, version = VERSION): Generator<HarnessEvent> {
  let number = 0;
  for (const line of readLines(path)) {
    if (++number === 1) validateVersion(path, parseHeader(path, line), version);
    else if (line.trim() !== '') {
      const event = parseEvent(line);
      if (event) yield event;
      else if (line.endsWith('\n')) throw damaged(path, `line ${number} is damaged: it holds no event`);
    }
  }
  if (number === 0) throw damaged(path, 'it is empty');
}

/** The fields of a recording's first line. */
export function readHeader(path: string): Record<string, unknown> {
  for (const line of readLines(path)) return parseHeader(path, line);
  throw damaged(path, 'it is empty');
}

export function damaged(path: string, how: string): HarnessError {
  return new HarnessError(
    'RECORDING_DAMAGED',
    `Cannot read the recording ${path}: ${how}. Restore the file, or record the run again.`,
  );
}

function parseHeader(path: string, line: string): Record<string, unknown> {
  let header: Record<string, unknown> = {};
  try {
    header = Object(JSON.parse(line.trim())) as typeof header;
  } catch {
    // Refused below, like any other first line that is not ours.
  }
  if (header.format !== FORMAT || typeof header.version !== 'number')
    throw damaged(path, `line 1 is not the header of an ${FORMAT}`);
  return header;
}

function validateVersion(path: string, { version }: Record<string, unknown>, wanted: number): void {
  if (version !== wanted) {
    throw new HarnessError(
      'RECORDING_VERSION',
      `The recording ${path} has format version ${String(version)}, and this release reads version ${wanted}. Upgrade @openharness/sdk.`,
    );
  }
}

// Synchronous, so that a replay touches no promise and runs under TestScheduler. Lines keep their end.
function* readLines(path: string): Generator<string> {
  const fd = explainingFailure(path, () => openSync(path, 'r'));
  try {
    let pieces: Buffer[] = [];
    for (;;) {
      const buffer = Buffer.allocUnsafe(1 << 16);
      let chunk = buffer.subarray(
        0,
        explainingFailure(path, () => readSync(fd, buffer)),
      );
      if (chunk.length === 0) break;
      for (let end = chunk.indexOf('\n') + 1; end > 0; end = chunk.indexOf('\n') + 1) {
        yield Buffer.concat([...pieces, chunk.subarray(0, end)]).toString();
        [pieces, chunk] = [[], chunk.subarray(end)];
      }
      if (chunk.length > 0) pieces.push(chunk);
    }
    if (pieces.length > 0) yield Buffer.concat(pieces).toString();
  } finally {
    closeSync(fd);
  }
}

function explainingFailure<T>(path: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    if (codeOf(cause) !== 'ENOENT') throw damaged(path, toError(cause).message);
    throw new HarnessError(
      'RECORDING_MISSING',
      `There is no recording at ${path}. Check the path, or make one with the record option (--record FILE).`,
      { cause },
    );
  }
}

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
