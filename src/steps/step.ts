// A step is work that a run does once, and that a later run can take from the recording: a call, check, memo or question.
// This file alone decides whether a step is performed or reused. `recording/` supplies the recorded results.
import { HarnessError } from '../events/HarnessError';
import { requireScope } from '../scope/findScope';
import type { Scope } from '../scope/Scope';
import { enclosingWorktreeKey } from './files';
import { workAround } from './PendingWork';
import { type Recording, sourceRecordingKey } from './Recording';

/**
 * What a later run does with a step. `reuse` takes the recorded result if there is one, and otherwise does the work.
 * `require` fails without one. `perform` does the work in any case.
 */
export interface ReuseRule {
  readonly resume: 'reuse' | 'perform';
  readonly replay: 'require' | 'reuse' | 'perform';
}

/** What a kind of step must supply. `Result` is a value, a promise or an Observable, as suits the step. */
export interface StepDefinition<Recorded, Result> {
  /** From `takeStepId`. */
  id: string;
  rule: ReuseRule;
  /** It cannot be performed in a worktree that has no files. */
  needsFiles?: boolean;
  /** Looks the step up in the recording. It may use the record up, as a call's does. */
  find(recording: Recording): Recorded | undefined;
  /** Does the work, and publishes the result as an event. That is all it takes to be recorded. */
  perform(): Result;
  /** Publishes the recorded result again. */
  repeat(recorded: Recorded, recording: Recording): Result;
  /** The error for a step that may not be performed and is not recorded, where it can say more than the usual one. */
  missing?(recording: Recording): Error | undefined;
}

type Decision<Recorded> = { action: 'reuse'; recorded: Recorded } | { action: 'perform' | 'refuse' };

/** Performs a step, or repeats its recorded result. */
export function runStep<Recorded, Result>(scope: Scope, step: StepDefinition<Recorded, Result>): Result {
  for (const { stepIds } of workAround()) stepIds.push(step.id);
  const decision = decide(scope, step);
  const recording = scope.run.get(sourceRecordingKey) as Recording;
  if (decision.action === 'reuse') return step.repeat(decision.recorded, recording);
  if (decision.action === 'perform') return step.perform();
  throw (
    step.missing?.(recording) ??
    new HarnessError(
      'REPLAY_CALL_MISSING',
      `The recording has no result for "${step.id}": that run stopped earlier, or had other tasks or options. Replay runs nothing live, so record the run again.`,
    )
  );
}

/** What `runStep` would do with a step. */
export function decide<Recorded>(
  scope: Scope,
  step: Pick<StepDefinition<Recorded, unknown>, 'rule' | 'needsFiles' | 'find'>,
): Decision<Recorded> {
  const recording = scope.run.get(sourceRecordingKey);
  if (!recording) return { action: 'perform' };
  const rule = step.rule[recording.mode];
  const recorded = rule === 'perform' ? undefined : step.find(recording);
  if (recorded !== undefined) return { action: 'reuse', recorded };
  const lacksFiles = step.needsFiles && scope.get(enclosingWorktreeKey)?.hasFiles === false;
  return { action: rule === 'require' || lacksFiles ? 'refuse' : 'perform' };
}

/** For work that is no step and is never recorded, such as a look at the repository. A replay leaves it out. */
export function unlessReplaying<T>(work: () => T): T | undefined {
  return requireScope().run.get(sourceRecordingKey)?.mode === 'replay' ? undefined : work();
}
