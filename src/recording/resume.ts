import { from, type Observable } from 'rxjs';
import type { AgentEvent } from '../events/HarnessEvent';
import type { RunnerEvent } from '../events/RunnerEvent';
import { clearLeftovers } from '../process/clearLeftovers';
import { mayEdit } from '../runners/Runner';
import { template } from '../runners/template';
import type { Run } from '../scope/Run';
import type { Scope } from '../scope/Scope';
import { enclosingWorktreeKey } from '../steps/files';
import { pendingWorkKey } from '../steps/PendingWork';
import type { Recording } from '../steps/Recording';
import { patchRoot } from '../workspace/captureChanges';
import { Worktree } from '../workspace/Worktree';
import type { RecordedCalls } from './RecordedCalls';
import { repeatCall } from './repeatCall';
import { resumeCommands } from './repeatCommands';
import { missingCallError } from './replay';

const interrupted = template(__dirname, 'interrupted');

/** A recording for a run to resume. The changes of its finished steps are in the user's files already. */
export function openForResume(run: Run, path: string, calls: RecordedCalls): Recording {
  const clearing = clearLeftovers(calls.runIds);
  if (clearing) run.hold(clearing);
  resumeCommands(run, calls.commands.steers);
  const order = calls.order('resume', run.get(pendingWorkKey));

  return {
    mode: 'resume',
    resumedRunIds: calls.runIds,
    mayChangeFiles: true,
    findResult: (stepId) => calls.findResult(stepId),
    timeTaken: (result) => calls.timeTaken(result),
    calledWorkflows: calls.calledWorkflows,
    questions: calls.questions.usableIn('resume'),
    inOrder: (end, repeat$) => order.inOrder(end, repeat$),
    hasCall: (request) => calls.findMatchingCall(request)?.isReusable ?? false,
    hasStepsIn: (scopeId) => calls.hasStepsIn(scopeId),
    explainMissingCall: (request) => missingCallError(path, request, calls.callById(request.callId)),
    repeatChanges: applyInWorktree,
    takeCall(scope, request) {
      const call = calls.takeMatchingCall(request);
      if (call?.isReusable && call.end) {
        const { end } = call;
        const prepare = (event: AgentEvent): Observable<unknown> | undefined =>
          event.kind === 'changes' ? applyInWorktree(scope, event) : undefined;
        const repeat = (): Observable<RunnerEvent> => order.inOrder(end, repeatCall(scope, call, prepare));
        // The resume may have chosen another model, which did not make this call.
        return {
          request: { ...request, model: call.start.model, reused: true },
          repeat,
          tookMs: calls.timeTaken(end),
        };
      }
      // A worktree starts afresh. The user's own folder keeps partial edits, as the user may have worked there too.
      const hasPartialEdits = call && mayEdit(request) && !scope.get(enclosingWorktreeKey);
      const { prompt, input } = request;
      return {
        request: hasPartialEdits
          ? { ...request, input: input ?? prompt, prompt: interrupted({ prompt }) }
          : request,
      };
    },
  };
}

// Only a worktree is made anew, and so lacks what was done in it.
function applyInWorktree(scope: Scope, { patch }: { patch?: string }): Observable<unknown> | undefined {
  const applying = patch ? Worktree.of(scope)?.apply(patchRoot(scope), patch) : undefined;
  if (applying) scope.hold(applying);
  return applying && from(applying);
}
