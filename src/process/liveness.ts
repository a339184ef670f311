import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { isAlive, processIdentity } from './listProcesses';
import { tempPrefix } from './paths';

/** A run that has not ended, in a process that still lives. */
export interface LivingRun {
  pid: number;
  recordsTo: string[];
}

let own: string | undefined;
const markOf = (runId: string): string => `${tempPrefix(runId)}alive`;

/** Shows other processes that a recorded run lives, until the function that this gives is called. */
export function markAlive(runId: string, recordsTo: readonly string[]): () => void {
  try {
    writeFileSync(markOf(runId), JSON.stringify([(own ??= processIdentity()), ...recordsTo]), {
      mode: 0o600,
    });
  } catch {
    // Without a temporary folder a run can still be recorded.
  }
  return () => rmSync(markOf(runId), { force: true });
}

export function livingRun(runId: string): LivingRun | undefined {
  try {
    const [identity, ...recordsTo] = JSON.parse(readFileSync(markOf(runId), 'utf8')) as [string, ...string[]];
    return isAlive(identity) ? { pid: parseInt(identity, 10), recordsTo } : undefined;
  } catch {
    return undefined;
  }
}
