import { catchError, defer, type Observable, throwError } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import type { AgentSession, RunnerEvent, Usage } from '../events/RunnerEvent';
import { status } from '../scope/publish';
import type { Decoder } from './decoders/Decoder';
import type { AgentRequest } from './Runner';

/** The program failed before it had opened the session that it was to continue, so it has done no work. */
export class SessionLost extends HarnessError {}

/** Makes a call, and makes it again with the whole prompt if its program cannot continue the session. */
export function withSessionFallback(
  request: AgentRequest,
  call: (request: AgentRequest) => Observable<RunnerEvent>,
): Observable<RunnerEvent> {
  const { agent, conversation } = request;
  return defer(() => call(request)).pipe(
    catchError((error: unknown) => {
      if (!(error instanceof SessionLost) || !conversation) return throwError(() => error);
      const problem = `The ${agent}'s session could not be continued, so the whole conversation is sent again.`;
      status(`${problem} ${error.message.slice(0, 300)}`);
      return call({ ...request, conversation: { message: conversation.message } });
    }),
  );
}

/** What one call used. A program that has continued a session counts from that session's start. */
export function ownUsage(decoder: Decoder | undefined, continued?: AgentSession): Usage | undefined {
  const { usage, session, ownInputTokens = 0 } = decoder ?? {};
  const before = continued?.total;
  if (!usage || !before || !session?.total) return usage;
  // The count starts again if the program was killed before it saved its total, and in old releases.
  if (session.total.inputTokens - before.inputTokens < ownInputTokens) return usage;
  const cost = usage.costUsd === undefined ? undefined : usage.costUsd - (before.costUsd ?? 0);
  return {
    inputTokens: usage.inputTokens - before.inputTokens,
    outputTokens: Math.max(0, usage.outputTokens - before.outputTokens),
    // Rounded, or 0.015 less 0.01 would be 0.004999999999999999.
    ...(cost !== undefined && { costUsd: Math.max(0, Number(cost.toFixed(12))) }),
  };
}
