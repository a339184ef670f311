import { closeSync, openSync, readFileSync, readSync, statSync } from 'node:fs';
import { parseEvent, HEADER } from '../recording/format';
import { damaged, readEvents } from '../recording/readEvents';

const BATCH_BYTES = 256 * 1024;

/** Reads a recording a batch at a time, while another process appends to it or rewrites it. */
export class RecordingTail {
  private offset = 0;
  /** How many line ends lie before `offset`. */
  private lines = 0;
  runId?: string;

  /** @param bookmark An earlier tail's bookmark, to continue from. */
  constructor(
    private readonly path: string,
    bookmark = '',
  ) {
    const [, offset, lines, runId] = /^(\d{1,15}):(\d{1,15}):([\w-]*)$/.exec(bookmark) ?? [];
    if (runId === undefined) return;
    [this.offset, this.lines] = [Number(offset), Number(lines)];
    this.runId = Buffer.from(runId, 'base64url').toString();
  }

  get bookmark(): string {
    return `${this.offset}:${this.lines}:${Buffer.from(this.runId ?? '').toString('base64url')}`;
  }

  get isAtStart(): boolean {
    return this.offset === 0;
  }

  /** The next message as JSON, or `undefined` if the file has nothing new. */
  next(): string | undefined {
    const runId = readRunId(this.path);
    if (runId === undefined) return undefined;
    if (runId !== this.runId || statSync(this.path).size < this.offset) {
      [this.runId, this.offset, this.lines] = [runId, 0, 0];
      return '{"kind":"reset"}';
    }
    const bytes = this.read();
    // A resume may have emptied the file meanwhile, and then these bytes belong to another run.
    if (readRunId(this.path) !== runId) return this.next();

    const before = this.offset;
    const events = this.consumeLines(bytes);
    return this.offset === before ? undefined : `{"kind":"events","events":[${events.join(',')}]}`;
  }

  /** Reads whole lines or, at the end of the file, a partial one. */
  private read(): Buffer {
    const fd = openSync(this.path, 'r');
    try {
      for (let size = BATCH_BYTES; ; size *= 4) {
        const buffer = Buffer.allocUnsafe(size);
        const bytes = buffer.subarray(0, readSync(fd, buffer, 0, size, this.offset));
        const end = bytes.lastIndexOf('\n') + 1;
        if (end > 0) return bytes.subarray(0, end);
        if (bytes.length < size) return bytes;
      }
    } finally {
      closeSync(fd);
    }
  }

  private consumeLines(bytes: Buffer): string[] {
    const events: string[] = [];
    for (let start = 0; start < bytes.length;) {
      const end = bytes.indexOf('\n', start) + 1;
      const line = bytes.toString('utf8', start, end || undefined).trim();
      if (this.lines > 0 && line !== '') {
        // JSON allows a CR between its values, where an event stream would end the line.
        if (parseEvent(line)) events.push(line.replaceAll('\r', ' '));
        else if (end === 0 || start > 0) break;
        else throw damaged(this.path, `line ${this.lines + 1} is damaged: it holds no event`);
      }
      this.offset += (end || bytes.length) - start;
      if (end === 0) break;
      this.lines++;
      start = end;
    }
    return events;
  }
}

/** The id of the run in a recording, if a run has begun. Throws if the file is not a recording. */
export function readRunId(path: string): string | undefined {
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  if (size === undefined) return undefined;
  const isHeaderUnfinished = size < HEADER.length && HEADER.startsWith(readFileSync(path, 'utf8'));
  if (isHeaderUnfinished) return undefined;
  for (const event of readEvents(path)) return String(event.metadata.runId);
  return undefined;
}
