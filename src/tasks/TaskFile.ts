import { readFileSync, statSync } from 'node:fs';
import iconv from 'iconv-lite';
import { codeOf, HarnessError, toError } from '../events/HarnessError';

const MAX_BYTES = 10 * 1024 * 1024;

type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be';

export interface TaskFile {
  bytes: Buffer;
  encoding: Encoding;
  text: string;
}

/** Reads a text file, or says why it cannot be a task file. */
export function readTaskFile(path: string): TaskFile {
  const bytes = readBytes(path);
  const encoding = detectEncoding(bytes);
  const text = decode(bytes, encoding);
  if (text.includes('\0'))
    throw unreadableError(`${path} is not text. Save it as Markdown, in UTF-8 or UTF-16.`);
  return { bytes, encoding, text };
}

/** The file's bytes with new marks in the boxes on these lines (from 1), and every other byte as it was. */
export function withMarks({ bytes, encoding, text }: TaskFile, marks: ReadonlyMap<number, string>): Buffer {
  // One character here is a fixed number of bytes, even where the file is not valid UTF-8.
  const [units, width] = encoding === 'utf-8' ? [bytes.toString('latin1'), 1] : [text, 2];
  const parts: Buffer[] = [];
  let [line, copied] = [0, 0];
  for (const { 0: content, index } of units.matchAll(/[^\r\n]*(?:\r\n?|\n|$)/g)) {
    if (parts.length === 2 * marks.size) break;
    const mark = marks.get(++line);
    if (mark === undefined) continue;
    // `scanLines` and `outline` accept a box only as the first bracket of its line.
    const open = content.indexOf('[') + 1;
    parts.push(bytes.subarray(copied, (index + open) * width), iconv.encode(mark, encoding));
    copied = (index + content.indexOf(']', open)) * width;
  }
  return Buffer.concat([...parts, bytes.subarray(copied)]);
}

function readBytes(path: string): Buffer {
  try {
    const stats = statSync(path);
    if (!stats.isFile()) {
      const what = stats.isDirectory() ? 'a folder' : 'not a regular file';
      throw unreadableError(`${path} is ${what}. Name a Markdown file, such as tasks.md.`);
    }
    if (stats.size > MAX_BYTES) {
      const message = `${path} is over the limit of 10 MB. Split it into smaller files.`;
      throw new HarnessError('TASK_FILE_TOO_LARGE', message);
    }
    return readFileSync(path);
  } catch (cause) {
    if (cause instanceof HarnessError) throw cause;
    if (codeOf(cause) === 'ENOENT') throw unreadableError(`${path} does not exist. Check the path.`, cause);
    const reason = toError(cause).message;
    throw unreadableError(`${path} cannot be read (${reason}). Check its path and permissions.`, cause);
  }
}

function unreadableError(message: string, cause?: unknown): HarnessError {
  return new HarnessError('TASK_FILE_UNREADABLE', message, { cause });
}

// A tick must be written in the file's encoding. Libraries know UTF-16 only by its byte order mark, which a file may
// lack: then the zero byte of the first character gives it away.
function detectEncoding([first, second]: Buffer): Encoding {
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return 'utf-16be';
  return 'utf-8';
}

export function decode(bytes: Buffer, encoding: Encoding): string {
  return iconv.decode(bytes, encoding, { stripBOM: false });
}

export const EXPECTED_FORM = 'Write each task as a checkbox item, such as "- [ ] T001 Add the login page".';

/** The error for a file that would be misread. `index` counts lines from 0. */
export function unsupported(name: string, index: number, cause: string, remedy = EXPECTED_FORM): Error {
  return new HarnessError('TASK_FILE_UNSUPPORTED', `${name}, line ${index + 1}: ${cause}. ${remedy}`);
}
