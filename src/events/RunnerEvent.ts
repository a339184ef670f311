/** What an agent call used. Cached input counts as input. */
export interface Usage {
  inputTokens: number;
  outputTokens: number;
  /** Absent when the agent reports no cost. */
  costUsd?: number;
}

/** What a call may do: nothing but reply, read files, edit files, or anything. */
export type Access = 'none' | 'read' | 'edit' | 'all';

/** Something that an agent tried, and was not allowed to do. */
export interface Denial {
  tool: string;
  /** The command or the path. */
  target?: string;
  /** What would allow it, or why nothing does. */
  advice: string;
}

/** An agent program's own record of a conversation, as it stood at the end of one call. It is stored in recordings. */
export interface AgentSession {
  /** Who can continue it, such as `'claude'`. */
  program: string;
  id: string;
  /** What the program has counted so far, if it counts from the start of the conversation. */
  total?: Usage;
}

/** The last event of a call that succeeded. */
export interface SessionEnd {
  kind: 'session_end';
  output: string;
  /** The reply was too long, and `output` is its end. */
  truncated?: boolean;
  deniedTools?: string[];
  /** One for each denied tool and advice. */
  denials?: Denial[];
  usage?: Usage;
  /** For a call of a conversation, if the runner can continue from here. */
  session?: AgentSession;
}

/** What a runner reports while an agent works. Each one becomes an `agent:` event. */
export type RunnerEvent =
  | { kind: 'thinking' | 'text' | 'text_delta'; text: string }
  | { kind: 'tool_call'; id: string; name: string; input: unknown }
  | { kind: 'tool_progress'; id: string; text: string }
  | { kind: 'tool_result'; id: string; output: string; isError: boolean }
  | { kind: 'changes'; patch: string }
  | SessionEnd;
