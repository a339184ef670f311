import { defer, from, type Observable } from 'rxjs';
import { currentScope, type Run, type Scope } from '../events/Scope';
import { NARRATOR } from '../events/Tally';
import type { CallSettings } from '../runners/CallSettings';
import { type AgentRequest, mayEdit } from '../runners/Runner';
import { template } from '../runners/template';
import { patchRoot } from '../workspace/captureChanges';
import { clearLeftovers } from './clearLeftovers';
import type { RecordedCall, RecordedCalls } from './RecordedCalls';
import { repeatCall } from './repeatCall';
import { notRecorded } from './replay';

const interrupted = template(__dirname, 'interrupted');

/** Reuses what an earlier run finished, and lets the rest go live. Its changes are in the files already. */
export function resume(
  run: Run,
  calls: RecordedCalls,
  { runner, admit }: CallSettings,
): Pick<CallSettings, 'admit' | 'runner' | 'memory'> {
  const clearing = clearLeftovers(calls.runIds);
  if (clearing) run.root.hold(clearing);

  const reused = new WeakMap<AgentRequest, RecordedCall>();
  return {
    admit(request, scope) {
      const call = request.agent === NARRATOR ? undefined : calls.take(request);
      if (call?.settled) {
        const marked = { ...request, reused: true };
        reused.set(marked, call);
        return marked;
      }
      if (scope.worktree?.isFinished)
        throw notRecorded('the resumed recording', request, calls.at(request.callId));
      // A worktree starts afresh. The user's own folder keeps partial edits, as the user may have worked there too.
      const isTold = call && mayEdit(request) && !scope.worktree;
      const told = isTold
        ? { ...request, input: request.input ?? request.prompt, prompt: interrupted({ ...request }) }
        : request;
      return admit?.(told, scope) ?? told;
    },
    runner: (request) =>
      defer(() => {
        const [scope, call] = [currentScope() as Scope, reused.get(request)];
        if (!call) return runner(request);
        return repeatCall(scope, call, (event) =>
          event.kind === 'changes' ? redo(scope, event) : undefined,
        );
      }),
    memory: {
      isReplay: false,
      firstRunId: calls.runIds[0],
      lastRunId: calls.runIds.at(-1),
      find: (callId) => calls.find(callId),
      redo,
    },
  };
}

// Only a worktree is made anew, and so lacks what was done in it.
function redo(scope: Scope, { patch }: { patch?: string }): Observable<unknown> | undefined {
  const applying = patch ? scope.worktree?.apply(patchRoot(scope, scope.cwd), patch) : undefined;
  if (applying) scope.hold(applying);
  return applying && from(applying);
}
