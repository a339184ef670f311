import { readFile } from 'node:fs/promises';
import { HarnessError } from '../events/HarnessError';

/** The project's pre-commit hook refused a commit. To a caller that does not look for it, it is any `GIT_FAILED`. */
export class HookRefusal extends HarnessError {
  /** @param output The end of what the hook printed. */
  constructor(readonly output: string) {
    super('GIT_FAILED', output.replace(/\.$/, ''));
  }
}

interface TraceEvent {
  event?: string;
  /** Identifies one git process. */
  sid?: string;
  child_id?: number;
  hook_name?: string;
  code?: number;
}

/** Reads the `GIT_TRACE2_EVENT` file of a `git commit`, whose exit code and output do not say which hook failed. */
export async function wasRefusedByPreCommit(traceFile: string): Promise<boolean> {
  const all = (await readFile(traceFile, 'utf8').catch(() => '')).split('\n').flatMap(parseEvent);
  // The git commands that a hook runs write to the same file, and can have hooks of their own.
  const commit = all.find(({ hook_name }) => hook_name !== undefined)?.sid;
  const events = all.filter(({ sid }) => sid === commit);
  const hooks = events.filter(({ hook_name }) => hook_name === 'pre-commit').map(({ child_id }) => child_id);
  // The code is -1 for a hook that could not be started.
  return events.some(
    ({ event, child_id, code = 0 }) => event === 'child_exit' && hooks.includes(child_id) && code > 0,
  );
}

function parseEvent(line: string): TraceEvent[] {
  try {
    return line.includes('"child_') ? [JSON.parse(line) as TraceEvent] : [];
  } catch {
    // A process that was stopped can leave half a line.
    return [];
  }
}
