import { existsSync } from 'node:fs';
import type { Observable } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import type { Access, RunnerEvent } from '../events/RunnerEvent';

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
}

/** Whether a call may change files. */
export function mayEdit({ access }: { access: Access }): boolean {
  return access === 'edit' || access === 'all';
}

/** Every runner refuses a call that has no money left, before it starts an agent. */
export function refuseSpentBudget({ maxCostUsd = Infinity }: AgentRequest): void {
  if (maxCostUsd <= 0)
    throw new HarnessError(
      'BUDGET_REACHED',
      'Nothing is left to spend on this call. Raise the budget to go on.',
    );
}

/** A runner that starts a program refuses a folder that is not there. Node would blame the program. */
export function refuseMissingFolder(cwd: string): void {
  if (!existsSync(cwd))
    throw new HarnessError('INVALID_USAGE', `The folder ${cwd} does not exist. Check the cwd.`);
}
