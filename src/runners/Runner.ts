import { existsSync } from 'node:fs';
import type { Observable } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import type { Access, AgentSession, RunnerEvent, Usage } from '../events/RunnerEvent';
import type { Needs } from '../process/confinement';

/** One call to an agent. */
export interface AgentRequest {
  /** The enclosing phases and tasks, the agent and the occurrence: the same in every rerun. */
  callId: string;
  agent: string;
  prompt: string;
  /** What the caller gave, where a template made `prompt` of it. Replay compares this. */
  input?: string;
  cwd: string;
  signal: AbortSignal;
  access: Access;
  allowedTools?: readonly string[];
  /** Absolute paths of further folders, to which the access applies as it does to `cwd`. */
  addDirs?: readonly string[];
  systemPrompt?: string;
  model?: string;
  maxCostUsd?: number;
  taskId?: string;
  sessionId?: string;
  /** Asks for `text_delta` events, besides the whole `text`. */
  deltas?: true;
  /**
   * Set for each call of a conversation. `prompt` then holds the whole exchange so far. A runner that can continue
   * `session` sends only `message`. It leaves that session as it is, since other calls may continue it too.
   */
  conversation?: { message: string; session?: AgentSession };
}

/**
 * Does an agent's work. The Observable is cold, and ends with one `session_end` or an error.
 * Unsubscribing stops the agent.
 *
 * @example
 * const runner: Runner = () => of({ kind: 'session_end', output: 'hi' });
 */
export interface Runner {
  (request: AgentRequest): Observable<RunnerEvent>;
  /** A small model that this runner can reach. With one, narration is by model unless told otherwise. */
  readonly narratorModel?: string;
  /** Set by `fakeRunner`: a run with this runner is a test. @internal */
  readonly isFake?: boolean;
}

export function mayEdit({ access }: { access: Access }): boolean {
  return access === 'edit' || access === 'all';
}

/** What a call's program needs in a sandbox. */
export function toNeeds(request: AgentRequest, program: Needs['program']): Needs {
  return { program, isReadOnly: !mayEdit(request), addDirs: request.addDirs ?? [] };
}

export function assertBudgetLeft({ maxCostUsd = Infinity }: AgentRequest): void {
  const message = 'Nothing is left to spend on this call. Raise the budget to go on.';
  if (maxCostUsd <= 0) throw new HarnessError('BUDGET_REACHED', message);
}

/** Call this before starting a program in `cwd`, or Node reports the program as missing. */
export function assertFolderExists(cwd: string): void {
  if (!existsSync(cwd))
    throw new HarnessError('INVALID_USAGE', `The folder ${cwd} does not exist. Check the cwd.`);
}

/** Adds two usages. The sum has a cost only if one of them has. */
export function addUsage(a: Usage | undefined, b: Usage | undefined): Usage | undefined {
  if (!a || !b) return a ?? b;
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    ...((a.costUsd ?? b.costUsd) !== undefined && { costUsd: (a.costUsd ?? 0) + (b.costUsd ?? 0) }),
  };
}
