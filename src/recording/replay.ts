import { Mutex } from 'async-mutex';
import { concatMap, defer, from, type Observable, throwError } from 'rxjs';
import { Deadline, deadlineKey } from '../control/Deadline';
import { HarnessError } from '../events/HarnessError';
import type { RunnerEvent } from '../events/RunnerEvent';
import { applyPatch } from '../git/applyPatch';
import { isWithin } from '../process/paths';
import type { Run } from '../scope/Run';
import type { Scope } from '../scope/Scope';
import { enclosingWorktreeKey } from '../steps/files';
import { pendingWorkKey } from '../steps/PendingWork';
import { type CallRequest, comparedInput, type Recording } from '../steps/Recording';
import { CalledWorkflows } from './CalledWorkflows';
import { readEvents } from './readEvents';
import { type PatchGroup, type RecordedCall, RecordedCalls } from './RecordedCalls';
import type { RecordedOrder } from './RecordedOrder';
import { repeatCall } from './repeatCall';
import { replayCommands } from './repeatCommands';

type Patcher = (
  scope: Scope,
  group: PatchGroup,
  upTo: { seq: number; patch?: string },
) => Observable<unknown> | undefined;

/** A recording for a run to replay. If it cannot be read, the run fails at its first step. */
export function openForReplay(run: Run, path: string, mayChangeFiles: boolean): Recording {
  let read: { calls: RecordedCalls; order: RecordedOrder; questions: Recording['questions'] } | undefined;
  const load = (): NonNullable<typeof read> => {
    if (read) return read;
    const calls = new RecordedCalls(readEvents(path));
    return (read = {
      calls,
      order: calls.order('replay', run.get(pendingWorkKey)),
      questions: calls.questions.usableIn('replay'),
    });
  };
  const calls = (): RecordedCalls => load().calls;
  try {
    replayCommands(run, calls().commands.all, load().order);
    if (calls().hasMemo('too late')) run.set(deadlineKey, new Deadline(run));
  } catch {
    // The first step reads the file again, and fails with this error.
  }
  const applyUpTo: Patcher = mayChangeFiles ? patcher() : () => undefined;

  // The call is looked up only once it has started, so that its events show why it fails if it is not recorded.
  const repeat = (scope: Scope, request: CallRequest): Observable<RunnerEvent> => {
    const call = calls().takeMatchingCall(request);
    if (!call?.end) {
      const error = missingCallError(path, request, calls().callById(request.callId));
      // In the recorded run it may have lost a race, or been cancelled, before it could start.
      return load()
        .order.whenIdle()
        .pipe(concatMap(() => throwError(() => error)));
    }
    // At its end too: a call's edits can be in the patch of an overlapping call that ended first.
    const repeat$ = repeatCall(scope, call, (event) =>
      event.kind === 'changes' || event.kind === 'session_end'
        ? applyUpTo(scope, call.patches, event)
        : undefined,
    );
    return load().order.inOrder(call.end, repeat$);
  };
  return {
    mode: 'replay',
    resumedRunIds: [],
    mayChangeFiles,
    takeCall: (scope, request) => ({
      request: { ...request, model: (read?.calls.findMatchingCall(request)?.start ?? request).model },
      repeat: () => defer(() => repeat(scope, request)),
    }),
    hasCall: () => true,
    get questions() {
      return load().questions;
    },
    inOrder: (end, repeat$) => load().order.inOrder(end, repeat$),
    calledWorkflows: read?.calls.calledWorkflows ?? new CalledWorkflows(),
    findResult: (stepId) => calls().findResult(stepId),
    repeatChanges(scope, result, writeFiles) {
      writeFiles?.();
      return result.patch ? applyUpTo(scope, calls().patchesAround(result), result) : undefined;
    },
  };
}

// Overlapping work can replay in another order, but each patch was made on top of those before it.
function patcher(): Patcher {
  const applied = new Map<PatchGroup, number>();
  const turns = new Mutex();
  // Once a patch has failed, the files are not the recorded ones, and no later patch may be applied.
  let latest = Promise.resolve();
  return (scope, group, upTo) => {
    // What was done in a worktree comes back with its merge.
    if (scope.get(enclosingWorktreeKey)) return undefined;
    // Where to write is the workflow's choice, never the recording's.
    if (!isWithin(scope.run.cwd, scope.cwd))
      return upTo.patch ? from(applyPatch(scope.cwd, upTo.patch)) : undefined;
    if (!group[0] || group[0].seq > upTo.seq) return undefined;
    const applying = turns.runExclusive(async () => {
      await latest;
      for (const { seq, patch } of group.slice(applied.get(group))) {
        if (seq > upTo.seq) break;
        await (latest = applyPatch(scope.run.cwd, patch));
        applied.set(group, (applied.get(group) ?? 0) + 1);
      }
    });
    scope.hold(applying);
    return from(applying);
  };
}

/** Why a recording cannot answer a call. `recorded` is the call that it has under the same id. */
export function missingCallError(
  path: string,
  request: CallRequest,
  recorded: RecordedCall | undefined,
): HarnessError {
  if (recorded?.end && recorded.start.follows !== request.follows) {
    return new HarnessError(
      'REPLAY_MISMATCH',
      `The conversation before "${request.callId}" has changed since ${path} was recorded. Undo the change, or record the run again.`,
    );
  }
  const [then, now] = [recorded ? comparedInput(recorded.start) : '', comparedInput(request)];
  if (!recorded?.end || then === now) {
    return new HarnessError(
      'REPLAY_CALL_MISSING',
      `The recording ${path} has no finished call "${request.callId}": that run stopped earlier, or had other tasks. Replay makes no live call, so record the run again.`,
    );
  }
  const [before, after] = [then.split('\n'), now.split('\n')];
  const differing = before.findIndex((line, index) => line !== after[index]);
  const at = differing < 0 ? before.length : differing;
  return new HarnessError(
    'REPLAY_MISMATCH',
    [
      `The input of "${request.callId}" has changed since ${path} was recorded. Line ${at + 1} differs:`,
      `  recorded: ${before[at] ?? '(nothing)'}`,
      `  now:      ${after[at] ?? '(nothing)'}`,
      'Undo the change, or record the run again.',
    ].join('\n'),
  );
}
