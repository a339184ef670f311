import { closeSync, mkdirSync, openSync, readSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { HarnessError, toError } from '../events/HarnessError';
import type { HarnessEvent } from '../events/HarnessEvent';
import { FORMAT, HEADER, lineOf } from './format';

/** A recording that is being written. Each write has reached the system when it returns. */
export class RecordingFile {
  private readonly fd: number;

  constructor(private readonly path: string) {
    this.fd = this.attempt(() => {
      if (holdsSomethingElse(path)) throw new Error('it exists and is not a recording');
      mkdirSync(dirname(path), { recursive: true });
      const fd = openSync(path, 'w');
      try {
        writeFileSync(fd, HEADER);
      } catch (error) {
        closeSync(fd);
        throw error;
      }
      return fd;
    });
  }

  write(event: HarnessEvent): void {
    this.attempt(() => writeFileSync(this.fd, lineOf(event)));
  }

  close(): void {
    closeSync(this.fd);
  }

  private attempt<T>(work: () => T): T {
    try {
      return work();
    } catch (cause) {
      throw new HarnessError(
        'RECORDING_WRITE_FAILED',
        `Cannot record to ${this.path}: ${toError(cause).message}. Check the disk and the path, or record to another file.`,
        { cause },
      );
    }
  }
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
