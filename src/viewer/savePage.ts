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
import { isRunAlive } from '../process/isRunAlive';
import type { RunStatus } from './Message';
import { buildPage, PREAMBLE } from './page';
import { readRunId, RecordingTail } from './RecordingTail';

/** Writes the timeline of a recording as one HTML file, atomically. */
export function savePage(recording: string, path: string): void {
  const draft = `${path}.${process.pid}.new`;
  let fd: number | undefined;
  try {
    if (isOtherFile(path)) throw new Error('it exists and is not a timeline');
    mkdirSync(dirname(path), { recursive: true });
    fd = openSync(draft, 'w');
    for (const part of pageChunks(recording)) writeFileSync(fd, part);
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

function* pageChunks(recording: string): Generator<string> {
  const runId = readRunId(recording);
  if (runId === undefined) {
    throw new HarnessError(
      'RECORDING_MISSING',
      `There is no event in ${recording}. Wait until its run has begun, or name another.`,
    );
  }
  const status: RunStatus = { kind: 'standing', alive: isRunAlive(recording, runId) };
  const { before, after } = buildPage('file');
  const tail = new RecordingTail(recording);
  yield before;
  for (let message = tail.next(); message; message = tail.next()) yield toScriptElement(message);
  yield toScriptElement(JSON.stringify(status));
  yield after;
}

/** Escapes every `<`, so that no text can end the element or open a comment. */
function toScriptElement(json: string): string {
  return `<script type="application/json">${json.replaceAll('<', '\\u003c')}</script>\n`;
}

// A slip such as `--out run.jsonl` must not cost the user that file.
function isOtherFile(path: string): boolean {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return false;
  if (!stats.isFile()) return true;
  const start = Buffer.alloc(PREAMBLE.length);
  const fd = openSync(path, 'r');
  const text = start.toString('utf8', 0, readSync(fd, start));
  closeSync(fd);
  return text !== '' && text !== PREAMBLE;
}
