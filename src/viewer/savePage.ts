import {
  closeSync,
  mkdirSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { HarnessError, toError } from '../events/HarnessError';
import { isLiving } from './isLiving';
import type { Standing } from './Message';
import { embedded, OPENING, page } from './page';
import { RecordingTail } from './RecordingTail';
import { runIdIn } from './runIdIn';

/** Writes the timeline of a recording as one HTML file, whole or not at all. */
export function savePage(recording: string, path: string): void {
  const draft = `${path}.${process.pid}.new`;
  let fd: number | undefined;
  try {
    if (holdsSomethingElse(path)) throw new Error('it exists and is not a timeline');
    mkdirSync(dirname(path), { recursive: true });
    fd = openSync(draft, 'w');
    for (const part of partsOf(recording)) writeFileSync(fd, part);
    renameSync(draft, path);
  } catch (cause) {
    if (fd !== undefined) rmSync(draft, { force: true });
    if (cause instanceof HarnessError) throw cause;
    const message = `Cannot write ${path}: ${toError(cause).message}. Give --out another file.`;
    throw new HarnessError('INVALID_USAGE', message, { cause });
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

function* partsOf(recording: string): Generator<string> {
  const runId = runIdIn(recording);
  if (runId === undefined) {
    throw new HarnessError(
      'RECORDING_MISSING',
      `There is no event in ${recording}. Wait until its run has begun, or name another.`,
    );
  }
  const standing: Standing = { kind: 'standing', alive: isLiving(recording, runId) };
  const { before, after } = page('file');
  const tail = new RecordingTail(recording);
  yield before;
  for (let message = tail.next(); message; message = tail.next()) yield embedded(message);
  yield embedded(JSON.stringify(standing));
  yield after;
}

// A slip such as `--out run.jsonl` must not cost the user that file.
function holdsSomethingElse(path: string): boolean {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return false;
  if (!stats.isFile()) return true;
  const start = Buffer.alloc(OPENING.length);
  const fd = openSync(path, 'r');
  const text = start.toString('utf8', 0, readSync(fd, start));
  closeSync(fd);
  return text !== '' && text !== OPENING;
}
