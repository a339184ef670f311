import { defer, from, type Observable } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import type { AgentEvent } from '../events/HarnessEvent';
import { currentScope, type Scope } from '../events/Scope';
import { callSettings } from '../runners/CallSettings';
import type { AgentRequest, Runner } from '../runners/Runner';
import { applyPatch } from '../workspace/applyPatch';
import { readEvents } from './readEvents';
import { inputOf, type RecordedCall, RecordedCalls, worksOutside } from './RecordedCalls';
import { repeatCall } from './repeatCall';

/** Answers the calls of one run from a recording, which is read at the first call. It never goes live. */
export function replayRunner(path: string): Runner {
  let calls: RecordedCalls | undefined;
  const applyUpTo = patcher();
  return (request) =>
    defer(() => {
      const scope = currentScope() as Scope;
      const call = (calls ??= new RecordedCalls(readEvents(path))).take(request);
      if (!call?.end) throw notRecorded(path, request, calls.at(request.callId));
      const { leavesFilesAlone } = callSettings(scope.run);
      return repeatCall(scope, call, (event) => {
        if (leavesFilesAlone) return undefined;
        if (!worksOutside(call)) return applyUpTo(scope, call, event);
        // Where to write is the workflow's choice, never the recording's.
        return event.kind === 'changes' ? from(applyPatch(request.cwd, event.patch)) : undefined;
      });
    });
}

// Overlapping calls can replay in another order, but each patch was made on top of those before it.
function patcher(): (scope: Scope, call: RecordedCall, last: AgentEvent) => Observable<unknown> | undefined {
  const applied = new Map<RecordedCall['patches'], number>();
  let queue: Promise<unknown> = Promise.resolve();
  return (scope, { patches }, last) => {
    // At its end too: a call's edits can be in the patch of an overlapping call that ended first.
    if (last.kind !== 'changes' && last.kind !== 'session_end') return undefined;
    if (!patches[0] || patches[0].seq > last.seq) return undefined;
    let next = applied.get(patches) ?? 0;
    for (let due = patches[next]; due && due.seq <= last.seq; due = patches[++next]) {
      const { patch } = due;
      queue = queue.then(() => applyPatch(scope.run.cwd, patch));
    }
    applied.set(patches, next);
    scope.hold(queue);
    return from(queue);
  };
}

function notRecorded(path: string, request: AgentRequest, recorded: RecordedCall | undefined): HarnessError {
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
