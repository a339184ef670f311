import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { HarnessError, toError } from '../events/HarnessError';
import type { HarnessEvent } from '../events/HarnessEvent';
import { FORMAT, HEADER, serializeEvent } from './format';

/**
 * A recording that is being written. Each write has reached the system when it returns. If the file is deleted
 * meanwhile, as by an agent that cleans the project, it is put back whole.
 */
export class RecordingFile {
  private fd: number;

  constructor(private readonly path: string) {
    this.fd = explainingWriteFailure(path, () => {
      if (holdsSomethingElse(path)) throw new Error('it exists and is not a recording');
      return create(path, [HEADER]);
    });
  }

  write(event: HarnessEvent): void {
    if (!isRecorded(event)) return;
    explainingWriteFailure(this.path, () => {
      writeFileSync(this.fd, serializeEvent(event));
      if (!mayFollowDeletion(event) || existsSync(this.path)) return;
      const deleted = this.fd;
      this.fd = create(this.path, readChunks(deleted));
      closeSync(deleted);
    });
  }

  /** Waits until what has been written is on the disk. */
  flush(): void {
    fsyncSync(this.fd);
  }

  close(): void {
    closeSync(this.fd);
  }
}

export function explainingWriteFailure<T>(path: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    throw new HarnessError(
      'RECORDING_WRITE_FAILED',
      `Cannot record to ${path}: ${toError(cause).message}. Check the disk and the path, or record to another file.`,
      { cause },
    );
  }
}

/** A recording leaves out text deltas, since it holds the whole text. */
export function isRecorded({ type, topic }: HarnessEvent): boolean {
  return type !== 'agent' || topic !== 'agent:text_delta';
}

/** Whether an event may follow a command that deleted files. Only then is the file looked for, which takes time. */
export function mayFollowDeletion({ topic }: HarnessEvent): boolean {
  return /^(agent:(tool_result|session_end)|validation:complete|harness:(memo|complete|error))$/.test(topic);
}

function create(path: string, content: Iterable<Buffer | string>): number {
  mkdirSync(dirname(path), { recursive: true });
  // A pipe must not be opened for reading too, or a write would not notice that its reader has gone.
  const fd = openSync(path, statSync(path, { throwIfNoEntry: false })?.isFile() === false ? 'w' : 'w+');
  try {
    for (const part of content) writeFileSync(fd, part);
    return fd;
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}

function* readChunks(fd: number): Generator<Buffer> {
  const buffer = Buffer.allocUnsafe(2 ** 20);
  for (let at = 0, count; (count = readSync(fd, buffer, 0, buffer.length, at)) > 0; at += count)
    yield buffer.subarray(0, count);
}

// A slip such as `--record tasks.md` must not cost the user that file.
function holdsSomethingElse(path: string): boolean {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size === 0) return false;
  const start = Buffer.alloc(100);
  const fd = openSync(path, 'r');
  const text = start.toString('utf8', 0, readSync(fd, start));
  closeSync(fd);
  // A full disk can have cut the header short.
  return !HEADER.startsWith(text) && !text.trimStart().startsWith(`{"format":"${FORMAT}"`);
}
