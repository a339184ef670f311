import { readFileSync, statSync } from 'node:fs';
import { HEADER } from '../recording/format';
import { readEvents } from '../recording/readEvents';

/** The run that a recording now holds, if one has begun. Throws if the file is no recording. */
export function runIdIn(path: string): string | undefined {
  if (isUnwritten(path)) return undefined;
  for (const event of readEvents(path)) return String(event.metadata.runId);
  return undefined;
}

function isUnwritten(path: string): boolean {
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  return size === undefined || (size < HEADER.length && HEADER.startsWith(readFileSync(path, 'utf8')));
}
