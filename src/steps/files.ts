// What a step that uses files needs to know of them. `workspace/` supplies it.
import { relative } from 'node:path';
import { type Observable, of } from 'rxjs';
import type { RunnerEvent } from '../events/RunnerEvent';
import type { Scope } from '../scope/Scope';
import { type RecordedResult, sourceRecordingKey } from './Recording';

/** What a step changed, as a git patch. */
export type Changes = Extract<RunnerEvent, { kind: 'changes' }>;

/** Adds a step's `Changes` to what its work emits, just before the work completes or errors. */
export type Capture = <T>(scope: Scope, work$: Observable<T | Changes>) => Observable<T | Changes>;

/** The key of a run's capture. A run that is not recorded captures nothing. */
export const changeCaptureKey = (): Capture => (_, work$) => work$;

/** The key of the only branch on which a run may commit, if it has one. */
export const commitBranchKey = (): string | undefined => undefined;

/** Runs the work of a step that may change files, so that its recording holds those changes. */
export function withChanges<T>(scope: Scope, work$: Observable<T>): Observable<T | Changes> {
  return scope.run.get(changeCaptureKey)(scope, work$);
}

/** Makes the recorded changes of a step again, where the files lack them. Emits once they are there. */
export function repeatChanges(
  scope: Scope,
  result: RecordedResult,
  writeFiles?: () => void,
): Observable<unknown> {
  return scope.run.get(sourceRecordingKey)?.repeatChanges(scope, result, writeFiles) ?? of(undefined);
}

export function isChanges(value: unknown): value is Changes {
  return (value as Partial<Changes> | undefined)?.kind === 'changes';
}

/** The key of the worktree that a scope lies in. If its merge is recorded, no checkout is made and it has no files. */
export function enclosingWorktreeKey({ parent }: Scope): { readonly hasFiles: boolean } | undefined {
  return parent?.get(enclosingWorktreeKey);
}

/** A step's directory as its events show it, so that a recording can move between machines. */
export function recordedCwd(scope: Scope): string {
  return scope.get(enclosingWorktreeKey) ? '../worktree' : relative(scope.run.cwd, scope.cwd) || '.';
}
