import { EMPTY } from 'rxjs';
import type { Usage } from '../events/RunnerEvent';
import type { Scope } from '../scope/Scope';
import type { AgentRequest, Runner } from './Runner';

/** What the options of a run make of its calls. */
export interface CallSettings {
  runner: Runner;
  /** By default, a model narrates if the runner names a small one. */
  narrator?: Runner | 'model' | 'plain' | 'off';
  model?: string;
  allowAll?: boolean;
  allowedTools?: readonly string[];
  addDirs?: readonly string[];
  deltas?: boolean;
  /** Sees each live request before its call opens. It may change the request, or throw. */
  admit?: (request: AgentRequest, scope: Scope) => AgentRequest;
  /** Wraps the runner of the workflow's calls, or the recording that stands in for it. The test kit delays and fails calls with it. */
  intercept?: (runner: Runner) => Runner;
}

/** The key of a run's call settings. They are set as the run starts. */
export const callSettingsKey = (): CallSettings => ({ runner: () => EMPTY, narrator: 'off' });

/** The key of the runners that the option `runners` gives to a run's agents. */
export const agentRunnersKey = (): WeakMap<object, Runner> => new WeakMap();

/** The key, in a call's scope, of what it has used so far. A runner sets it, so that a cancelled call still counts. */
export const usedSoFarKey = (): Usage | undefined => undefined;
