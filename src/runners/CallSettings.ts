import type { Run } from '../events/Scope';
import type { Runner } from './Runner';

export { NARRATOR } from '../events/Tally';

/** What the options of a run make of its agent calls. */
export interface CallSettings {
  runner: Runner;
  narrator: Runner | 'plain' | 'off';
  model?: string;
  allowAll?: boolean;
  allowedTools?: readonly string[];
  /** A replay that was given no `cwd` must leave the files around it alone. */
  leavesFilesAlone: boolean;
}

const settings = new WeakMap<Run, CallSettings>();

export function configureCalls(run: Run, given: CallSettings): void {
  settings.set(run, given);
}

export function callSettings(run: Run): CallSettings {
  return settings.get(run) as CallSettings;
}
