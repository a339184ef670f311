import { defer, from, type Observable } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import { isWithin } from '../events/pathWithin';
import { currentScope, type Scope } from '../events/Scope';
import { type CallSettings, callSettings } from '../runners/CallSettings';
import type { AgentRequest } from '../runners/Runner';
import { applyPatch } from '../workspace/applyPatch';
import { readEvents } from './readEvents';
import { inputOf, type RecordedCall, RecordedCalls, type Stretch } from './RecordedCalls';
import { repeatCall } from './repeatCall';

type Redo = (
  scope: Scope,
  stretch: Stretch,
  event: { seq: number; patch?: string },
) => Observable<unknown> | undefined;

/** Answers the calls of one run from a recording, which is read when first needed. It never goes live. */
export function replay(path: string): Pick<CallSettings, 'runner' | 'memory'> {
  let read: RecordedCalls | undefined;
  const calls = (): RecordedCalls => (read ??= new RecordedCalls(readEvents(path)));
  const redo = patcher();
  return {
    runner: (request) =>
      defer(() => {
        const scope = currentScope() as Scope;
        const call = calls().take(request);
        if (!call?.end) throw notRecorded(path, request, calls().at(request.callId));
        // At its end too: a call's edits can be in the patch of an overlapping call that ended first.
        return repeatCall(scope, call, (event) =>
          event.kind === 'changes' || event.kind === 'session_end'
            ? redo(scope, call.stretch, event)
            : undefined,
        );
      }),
    memory: {
      isReplay: true,
      find: (callId) => calls().find(callId),
      redo: (scope, event) => (event.patch ? redo(scope, calls().stretchOf(event), event) : undefined),
    },
  };
}

// Overlapping work can replay in another order, but each patch was made on top of those before it.
function patcher(): Redo {
  const applied = new Map<Stretch, number>();
  let queue: Promise<unknown> = Promise.resolve();
  return (scope, stretch, last) => {
    // What was done in a worktree comes back with its merge.
    if (callSettings(scope.run).leavesFilesAlone || scope.worktree) return undefined;
    // Where to write is the workflow's choice, never the recording's.
    if (!isWithin(scope.run.cwd, scope.cwd))
      return last.patch ? from(applyPatch(scope.cwd, last.patch)) : undefined;
    if (!stretch[0] || stretch[0].seq > last.seq) return undefined;
    let next = applied.get(stretch) ?? 0;
    for (let due = stretch[next]; due && due.seq <= last.seq; due = stretch[++next]) {
      const { patch } = due;
      queue = queue.then(() => applyPatch(scope.run.cwd, patch));
    }
    applied.set(stretch, next);
    scope.hold(queue);
    return from(queue);
  };
}

export function notRecorded(
  path: string,
  request: AgentRequest,
  recorded: RecordedCall | undefined,
): HarnessError {
  const [then, now] = [recorded ? inputOf(recorded.start) : '', inputOf(request)];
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
