import { existsSync, readdirSync, readFileSync, type Stats, statSync } from 'node:fs';
import { join } from 'node:path';
import iconv from 'iconv-lite';
import { codeOf, HarnessError, toError } from '../events/HarnessError';

const MAX_BYTES = 10 * 1024 * 1024;
/** The coarsest clock of a file system. A file that changed more recently can change again and keep its times. */
const CLOCK_STEP_MS = 2000;
const STATS_OF_CHANGE = ['ino', 'size', 'mtimeMs', 'ctimeMs'] as const;

type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be';

export interface TextFile {
  path: string;
  bytes: Buffer;
  encoding: Encoding;
  text: string;
  /** As it was read. They are left out if they might not show a later change. */
  stats?: Stats;
}

/** `start` and `end` are offsets in the text. */
export interface Edit {
  start: number;
  end: number;
  replacement: string;
}

/** Reads a text file, or says why it cannot be a task file. It returns `known` if the file has not changed since. */
export function readTextFile(path: string, known?: TextFile): TextFile {
  const now = Date.now();
  const stats = explainingFailure(path, () => statTaskFile(path));
  if (known?.stats && STATS_OF_CHANGE.every((name) => known.stats?.[name] === stats[name])) return known;
  const bytes = explainingFailure(path, () => readFileSync(path));
  const encoding = detectEncoding(bytes);
  const text = decode(bytes, encoding);
  if (text.includes('\0')) throw unreadableError(`${path} is not text. Save it in UTF-8 or UTF-16.`);
  return { path, bytes, encoding, text, ...(now - stats.ctimeMs > CLOCK_STEP_MS && { stats }) };
}

/** Makes edits that do not overlap, in the order of the file, and keeps every other byte as it was. */
export function withEdits(file: TextFile, edits: readonly Edit[]): TextFile {
  const { bytes, encoding, text } = file;
  const parts: Buffer[] = [];
  let [offset, byte] = [0, 0];
  const advanceTo = (end: number): number => {
    byte = encoding === 'utf-8' ? skipUtf8(bytes, byte, text.slice(offset, end)) : 2 * end;
    offset = end;
    return byte;
  };
  for (const { start, end, replacement } of edits) {
    parts.push(bytes.subarray(byte, advanceTo(start)), iconv.encode(replacement, encoding));
    advanceTo(end);
  }
  const edited = Buffer.concat([...parts, bytes.subarray(byte)]);
  return { path: file.path, encoding, bytes: edited, text: decode(edited, encoding) };
}

/** Where the bytes of `text` end. Invalid bytes have no known length in the text, but ASCII is always one for one. */
function skipUtf8(bytes: Buffer, from: number, text: string): number {
  if (!text.includes('\uFFFD')) return from + Buffer.byteLength(text);
  let at = from;
  for (const [run] of text.matchAll(/[\0-\x7F]+|[^\0-\x7F]+/g)) {
    if (!run.includes('\uFFFD')) at += Buffer.byteLength(run);
    else while (bytes[at]! > 0x7f) at++;
  }
  return at;
}

function statTaskFile(path: string): Stats {
  const stats = statSync(path);
  if (!stats.isFile()) {
    const what = stats.isDirectory() ? 'a folder' : 'not a regular file';
    throw unreadableError(`${path} is ${what}. Name a task file, such as tasks.md.`);
  }
  if (stats.size > MAX_BYTES) {
    const message = `${path} is over the limit of 10 MB. Split it into smaller files.`;
    throw new HarnessError('TASK_FILE_TOO_LARGE', message);
  }
  return stats;
}

function explainingFailure<T>(path: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    if (cause instanceof HarnessError) throw cause;
    if (codeOf(cause) === 'ENOENT') throw unreadableError(`${path} does not exist. Check the path.`, cause);
    const reason = toError(cause).message;
    throw unreadableError(`${path} cannot be read (${reason}). Check its path and permissions.`, cause);
  }
}

export function unreadableError(message: string, cause?: unknown): HarnessError {
  return new HarnessError('TASK_FILE_UNREADABLE', message, { cause });
}

// A tick must be written in the file's encoding. Libraries know UTF-16 only by its byte order mark, which a file may
// lack: then the zero byte of the first character gives it away.
function detectEncoding([first, second]: Buffer): Encoding {
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return 'utf-16be';
  return 'utf-8';
}

function decode(bytes: Buffer, encoding: Encoding): string {
  return iconv.decode(bytes, encoding, { stripBOM: false });
}

/** The paths of the Markdown files that are directly in a folder, by name. */
export function listMarkdown(folder: string): string[] {
  const files = readdirSync(folder, { withFileTypes: true }).filter((entry) => !entry.isDirectory());
  return files.flatMap(({ name }) => (/^[^.].*\.md$/i.test(name) ? join(folder, name) : [])).sort();
}

export function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

/** The files that a list is in: one, or all the Markdown of a folder. The limit of 10 MB is for all together. */
export function readListFiles(path: string, known: readonly TextFile[] = []): TextFile[] {
  const byPath = new Map(known.map((file) => [file.path, file]));
  if (!isFolder(path)) return [readTextFile(path, byPath.get(path))];
  let size = 0;
  return listMarkdown(path).map((one) => {
    const file = readTextFile(one, byPath.get(one));
    if ((size += file.bytes.length) <= MAX_BYTES) return file;
    const message = `The files in ${path} are over the limit of 10 MB. Move those that are done to another folder.`;
    throw new HarnessError('TASK_FILE_TOO_LARGE', message);
  });
}
