import { throwError } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import type { Run } from '../scope/Run';
import { currentScope } from '../scope/Scope';
import type { Runner } from './Runner';
import { shellRunner } from './shellRunner';

/** The key of whether a run is a replay or a test. */
export const isRehearsalKey = (): boolean => false;

/** The key of the run inside which a run was started. */
export const outerRunKey = (): Run | undefined => undefined;

/** Claude Code, for a run that names no runner. A run inside a replay or a test may not reach it. */
export function defaultRunner(): Runner {
  const claude = shellRunner('claude');
  const runner: Runner = (request) =>
    isInRehearsal(currentScope()?.run) ? throwError(() => wouldGoLive(request.agent)) : claude(request);
  return Object.assign(runner, { narratorModel: claude.narratorModel });
}

function isInRehearsal(run: Run | undefined): boolean {
  const outer = run?.get(outerRunKey);
  return outer !== undefined && (outer.get(isRehearsalKey) || isInRehearsal(outer));
}

function wouldGoLive(agent: string): HarnessError {
  return new HarnessError(
    'INVALID_USAGE',
    `The ${agent} would make a live call: its run was started with create() or stream() inside a replay or a test, and has no runner. Use Workflow.call(input), which shares the runner and the recording, or give that run a runner.`,
  );
}
