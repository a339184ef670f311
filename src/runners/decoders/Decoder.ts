import type { AgentSession, RunnerEvent, SessionEnd, Usage } from '../../events/RunnerEvent';
import { Tail } from '../../process/Tail';
import type { Failure, Program } from '../failures';
import type { Message } from './Message';

/** How many bytes of a reply are kept, from its end. */
export const MAX_REPLY = 8 * 1024 * 1024;

/** A tool use that the program denied. `explainDenials` turns it into the public `Denial`. */
export interface RawDenial {
  tool: string;
  path?: string;
  command?: string;
  /**
   * If the program reports it: the user's own rule, a protected path, its sandbox, or a lack of approval.
   * `always`: the program offered no way to allow the tool just once.
   */
  cause?: 'rule' | 'protected' | 'sandbox' | 'approval' | 'always';
}

/**
 * `offline`: the agent waits for the network. `background`: it has replied, and waits for its background commands.
 * `finished`: it has given its result, and should now exit. `failed`: it cannot succeed, so stop it at once.
 */
export type Progress = 'working' | 'offline' | 'background' | 'finished' | 'failed';

export function hasEnded(progress: Progress): boolean {
  return progress === 'finished' || progress === 'failed';
}

/** Turns the messages of one call into events. `AgentOutput` lists a decoder for each format. */
export interface Decoder {
  /** The events in the next message. Never `session_end`: that is the `outcome`. */
  decode(message: Message): RunnerEvent[];
  /** For a program that reports some things only on stderr. */
  readStderr?(stderr: string): void;
  readonly progress: Progress;
  /** The call's reply or failure, if the output were to end here. */
  readonly outcome: SessionEnd | Failure | undefined;
  /** As the program counts it, which may include earlier calls: see `ownUsage`. */
  readonly usage: Usage | undefined;
  /** The input tokens that are known to be this call's own. There may be more. */
  readonly ownInputTokens: number;
  /** Absent until the program has opened its session. */
  readonly session: AgentSession | undefined;
  readonly denied: ReadonlyMap<unknown, RawDenial>;
  /** The commands that the agent started, and that have not ended. */
  readonly unfinished: readonly string[];
  /** The exit code is about something that came after the outcome, so the outcome stands. */
  readonly ignoresExitCode?: boolean;
}

/** The `session_end` of a call that succeeded. */
export function toSessionEnd(text: string, { denied, usage }: Decoder): SessionEnd {
  const deniedTools = [...new Set([...denied.values()].map(({ tool }) => tool))];
  const reply = new Tail(MAX_REPLY).add(Buffer.from(text));
  return {
    kind: 'session_end',
    output: reply.text,
    ...(reply.truncated && { truncated: true }),
    ...(deniedTools.length > 0 && { deniedTools }),
    ...(usage && { usage }),
  };
}

/** The failure of a call that a user's hook stopped. The hook's text is not searched for other causes. */
export function stoppedByHook({ name }: Program, reason: string): Failure {
  const quote = reason ? `It said: ${reason.slice(0, 2000)}` : 'It gave no reason.';
  const message = `${name} was stopped by a hook in your settings. Change the hook, or the task. ${quote}`;
  return { kind: 'failure', code: 'AGENT_FAILED', message };
}
