import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { currentScope } from './Scope';

/** How the temporary files of a run begin, so that what a killed run left can be found. */
export function tempPrefix(runId = currentScope()?.run.id ?? 'no-run'): string {
  return resolve(tmpdir(), `harness-${runId}-`);
}
