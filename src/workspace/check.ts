import { concatMap, defer, last, map, type Observable, of, reduce } from 'rxjs';
import type { Draft, ValidationEvent } from '../events/HarnessEvent';
import { validateTimeLimits } from '../options/rules';
import { refuse } from '../options/validate';
import type { Scope } from '../scope/Scope';
import { scoped } from '../scope/scoped';
import { type Changes, isChanges, recordedCwd, repeatChanges, withChanges } from '../steps/files';
import { type Recording, sourceRecordingKey } from '../steps/Recording';
import { runStep } from '../steps/step';
import { takeStepId } from '../steps/stepIds';
import { STORED_STEPS } from '../steps/storedSteps';
import { mergeChecksKey } from './MergeChecks';
import { type CheckResult, runShell } from './runShell';
import { Worktree } from './Worktree';

export interface CheckOptions {
  /** A check that takes longer is stopped, and does not pass. Default 30 minutes; 0 is no limit. */
  timeoutMs?: number;
}

type RecordedCheck = CheckResult & { patch?: string };

/** A step that runs a line of shell between two `validation` events. */
export function check$(command: string, options: CheckOptions = {}): Observable<CheckResult> {
  return defer(() => {
    if (typeof command !== 'string') refuse('command', command, "a line of shell, as in check('npm test')");
    validateTimeLimits(options, 'a check');
    let callId: string;
    let reuse: Pick<ValidationEvent, 'reused' | 'tookMs'> = {};
    const find = (recording: Recording): ValidationEvent<'complete'> | undefined => {
      const event = recording.findResult(callId);
      return event?.type === 'validation' && event.command === command ? event : undefined;
    };
    const publish = (scope: Scope, status: 'start' | 'complete', fields?: object): void => {
      const cwd = recordedCwd(scope);
      const event = { type: 'validation', topic: `validation:${status}`, status, command, callId, cwd };
      scope.publish(event as Draft, { fields });
    };
    return scoped<RecordedCheck>(
      undefined,
      { kind: 'check', usesFiles: true },
      {
        start(scope) {
          callId = takeStepId(scope.parent as Scope, 'check');
          const recording = scope.run.get(sourceRecordingKey);
          const recorded = recording?.mode === 'resume' && find(recording);
          if (recorded) reuse = { reused: true, tookMs: recording.timeTaken?.(recorded) };
          publish(scope, 'start', recorded ? { reused: true } : undefined);
        },
        work: (scope) =>
          runStep(scope, {
            id: callId,
            rule: STORED_STEPS.check,
            needsFiles: true,
            find,
            perform: () => performCheck(scope, command, options),
            repeat(event, recording) {
              const { passed = false, output = '', missingProgram, patch } = event;
              return recording
                .inOrder(
                  event,
                  defer(() => repeatChanges(scope, event)),
                )
                .pipe(
                  map(() => ({
                    passed,
                    output,
                    ...(missingProgram && { missingProgram }),
                    ...(patch && { patch }),
                  })),
                );
            },
          }),
        end(scope, outcome) {
          if (outcome.status === 'complete') publish(scope, 'complete', { ...outcome.data, ...reuse });
          else publish(scope, 'complete', { passed: false, output: outcome.error.message, cancelled: true });
        },
      },
    );
  }).pipe(
    last(),
    map(({ passed, output, missingProgram }) => ({
      passed,
      output,
      ...(missingProgram && { missingProgram }),
    })),
  );
}

// A check can change files, as a formatter does.
function performCheck(scope: Scope, command: string, { timeoutMs }: CheckOptions): Observable<RecordedCheck> {
  const worktree = Worktree.of(scope);
  const run$ = (): Observable<CheckResult | Changes> =>
    scope.get(mergeChecksKey)?.run$(scope, { command, timeoutMs }) ??
    withChanges(scope, runShell(command, scope.cwd, { timeoutMs }));
  return scope.run.stoppedProgramsGone$().pipe(
    concatMap(() => worktree?.beforeCheck(command) ?? of(undefined)),
    concatMap(run$),
    reduce(
      (all, part) => ({ ...all, ...(isChanges(part) ? { patch: part.patch } : part) }),
      {} as RecordedCheck,
    ),
    concatMap(async (result) => {
      if (result.passed) {
        await worktree?.notePass(command, { passed: true, output: result.output });
        return result;
      }
      const hint = await worktree?.explainFailure(`${command}\n${result.output}`);
      return hint ? { ...result, output: `${result.output}\n${hint}` } : result;
    }),
  );
}
