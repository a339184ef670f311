import type { Message } from '../decoders/Message';
import type { Program } from '../failures';
import type { AgentRequest } from '../Runner';
import type { ToolUse } from './ToolUse';

/** What a program is started with, so that it asks before it acts, and has only the tools that a call may use. */
export interface Launch {
  /** These follow the command's own. */
  args?: string[];
  env?: NodeJS.ProcessEnv;
  /** The files for the call's private folder, by name. */
  files?: Record<string, string>;
  /** The session mode to work in. */
  mode?: string;
  /** Runs before the program is told that it may use a tool. */
  onAllowed?: (use: ToolUse) => void;
}

/** What the protocol leaves open, for one program. */
export interface Dialect extends Program {
  /** Names the program in `AgentSession`. */
  id: string;
  howToInstall?: string;
  /** Its tokens are those of the model's last request, and not of the whole call. */
  countsLastRequestOnly?: boolean;
  /** The cost of a fork includes that of the session before it. Otherwise it is taken whole, which errs on the safe side. */
  forkKeepsCost?: boolean;
  /** It reports a tool as started just before or after it asks, and only that report has the whole input. */
  reportsStartWhenAsking?: boolean;
  /** `folder` is private to the call, and exists while the program runs. */
  launch?: (request: AgentRequest, env: NodeJS.ProcessEnv, folder: string) => Launch;
  /** Rewrites a tool call in the usual form of the protocol. */
  normalize?: (toolCall: Message) => Message;
}

/** A program that speaks the Agent Client Protocol, and is installed. */
export interface AcpProgram extends Dialect {
  file: string;
  args: string[];
}
