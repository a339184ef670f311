import type { Observable } from 'rxjs';
import type { MemoEvent, ValidationEvent } from '../events/HarnessEvent';
import type { Run, Scope } from '../events/Scope';
import type { AgentRequest, Runner } from './Runner';

/** What steered an earlier run, apart from its calls. */
export type Remembered = MemoEvent | ValidationEvent<'complete'>;

/** The recording that a run replays or resumes. */
export interface Memory {
  /** In a replay nothing may happen that was not recorded. */
  readonly isReplay: boolean;
  /** The first of the runs that this one resumes. */
  readonly firstRunId?: string;
  readonly lastRunId?: string;
  find(callId: string): Remembered | undefined;
  /** Repeats the file changes that came with it, where the files do not have them yet. */
  redo(scope: Scope, remembered: Remembered): Observable<unknown> | undefined;
}

/** What the options of a run make of its calls and checks. */
export interface CallSettings {
  runner: Runner;
  narrator: Runner | 'plain' | 'off';
  model?: string;
  allowAll?: boolean;
  allowedTools?: readonly string[];
  addDirs?: readonly string[];
  /** Sees each request before its call opens. It may change the request, or throw. */
  admit?: (request: AgentRequest, scope: Scope) => AgentRequest;
  /** Makes a runner report its file changes, when the run is recorded. */
  capture?: (runner: Runner) => Runner;
  memory?: Memory;
  /** The recordings being written. They are part of no snapshot. */
  ownFiles: readonly string[];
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
