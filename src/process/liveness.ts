import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { isAlive, processIdentity } from './listProcesses';
import { tempPrefix } from './paths';

/** A run that has not ended, and whose process is alive. */
export interface LiveRun {
  pid: number;
  recordsTo: string[];
}

let ownIdentity: string | undefined;
const markerPath = (runId: string): string => `${tempPrefix(runId)}alive`;

/** Shows other processes that a recorded run is alive, until the returned function is called. */
export function markAlive(runId: string, recordsTo: readonly string[]): () => void {
  try {
    ownIdentity ??= processIdentity();
    writeFileSync(markerPath(runId), JSON.stringify([ownIdentity, ...recordsTo]), { mode: 0o600 });
  } catch {
    // Without a temporary folder a run can still be recorded.
  }
  return () => rmSync(markerPath(runId), { force: true });
}

export function findLiveRun(runId: string): LiveRun | undefined {
  try {
    const [identity, ...recordsTo] = JSON.parse(readFileSync(markerPath(runId), 'utf8')) as [
      string,
      ...string[],
    ];
    return isAlive(identity) ? { pid: parseInt(identity, 10), recordsTo } : undefined;
  } catch {
    return undefined;
  }
}
