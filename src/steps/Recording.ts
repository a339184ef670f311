// What steps need to know of recordings. `recording/` supplies it.
import type { Observable } from 'rxjs';
import type {
  AnswerEvent,
  HarnessEvent,
  MemoEvent,
  Question,
  QuestionEvent,
  SessionStart,
  ValidationEvent,
} from '../events/HarnessEvent';
import type { RunnerEvent } from '../events/RunnerEvent';
import { requireScope } from '../scope/findScope';
import type { Run } from '../scope/Run';
import type { Scope } from '../scope/Scope';

/** The event that holds the result of a memo or a check. */
export type RecordedResult = MemoEvent | ValidationEvent<'complete'>;

/** What a call is looked up by. */
export type CallRequest = Pick<SessionStart, 'callId' | 'prompt' | 'input' | 'access' | 'follows' | 'model'>;

/** What replay compares: the caller's input, not the template around it. */
export function comparedInput({ input, prompt }: Pick<CallRequest, 'input' | 'prompt'>): string {
  return (input ?? prompt).replace(/\r\n/g, '\n');
}

/** A recorded question. It has an `end` only if this run may reuse that. */
export interface RecordedQuestion {
  start: Question & Pick<QuestionEvent, 'until' | 'metadata'>;
  end?: AnswerEvent;
}

/** What a recording makes of a call. */
export interface CallLookup<Request> {
  /** The request as it is to be made: perhaps marked as reused, or with word of an interrupted attempt. */
  request: Request;
  /** Plays the recorded call again. A resume gives none for a call to be made. A replay's fails if the call is missing. */
  repeat?: () => Observable<RunnerEvent>;
  /** For a call that a resume repeats: how long it took when it was made. */
  tookMs?: number;
}

/** The recording that a run resumes or replays. */
export interface Recording {
  readonly mode: 'resume' | 'replay';
  /** The runs that this one resumes, oldest first. A replay resumes none. */
  readonly resumedRunIds: readonly string[];
  /** False in a replay that was given no `cwd`. */
  readonly mayChangeFiles: boolean;
  findResult(stepId: string): RecordedResult | undefined;
  /** How long a check took when it ran. Only a resume tells. */
  timeTaken?(result: RecordedResult): number | undefined;
  takeCall<Request extends CallRequest>(scope: Scope, request: Request): CallLookup<Request>;
  /** Whether `takeCall` would give a call to repeat. */
  hasCall(request: CallRequest): boolean;
  /** For a resume: whether an earlier run began a step in the task or phase of this id. */
  hasStepsIn?(scopeId: string): boolean;
  explainMissingCall?(request: CallRequest): Error;
  /** By step id. */
  readonly questions: ReadonlyMap<string, RecordedQuestion>;
  /** Holds back the repeat of the step that ended with this event, until the steps that ended before it have. */
  inOrder<T>(end: HarnessEvent, repeat$: Observable<T>): Observable<T>;
  readonly calledWorkflows: {
    has(id: string): boolean;
    /** The ids of the phases that had this input, and an id that differs from this one only in its number. */
    find(id: string, inputHash: string): readonly string[];
  };
  /** A replay calls `writeFiles` and applies the result's patch. A resume only applies the patch, and only in a worktree. */
  repeatChanges(
    scope: Scope,
    result: RecordedResult,
    writeFiles?: () => void,
  ): Observable<unknown> | undefined;
}

/** The key of the recording that a run takes steps from. A run that starts afresh has none. */
export const sourceRecordingKey = (): Recording | undefined => undefined;

/** The key of the files that a run records to. */
export const recordingPathsKey = (): readonly string[] => [];

/** The runs that this one resumes, oldest first. */
export function resumedRunIds(run = requireScope().run): readonly string[] {
  return run.get(sourceRecordingKey)?.resumedRunIds ?? [];
}

/** Whether the run may write to the project. */
export function mayChangeFiles(): boolean {
  return requireScope().run.get(sourceRecordingKey)?.mayChangeFiles ?? true;
}

/** Where a resumed run keeps the steps of the runs before it. */
export function earlierPath(recordingPath: string): string {
  return `${recordingPath}.earlier`;
}

/** Where that file is written, before it is renamed. */
export function earlierDraftPath(recordingPath: string): string {
  return `${earlierPath(recordingPath)}.new`;
}

/** All the files that a run writes its events to. They belong in no snapshot. */
export function recordingFiles(run: Run): string[] {
  return run.get(recordingPathsKey).flatMap((path) => [path, earlierPath(path), earlierDraftPath(path)]);
}
