import type { RunnerEvent, SessionEnd, Usage } from '../../events/RunnerEvent';
import { Tail } from '../../process/Tail';
import type { Failure, Program } from '../failures';

/** How many bytes of a reply are kept, from its end. */
export const MAX_REPLY = 8 * 1024 * 1024;

/** One JSON object of an agent program's output. Nothing about its shape can be taken for granted. */
export type Message = Readonly<Record<string, unknown>>;

/** A use of a tool that the program did not allow. */
export interface Refusal {
  tool: string;
  path?: string;
  command?: string;
  /** Where the program tells: the user's own rule, a path that it protects, its sandbox, or a lack of approval. */
  cause?: 'rule' | 'protected' | 'sandbox' | 'approval';
}

/**
 * `offline`: it waits for the network. `background`: it has replied, and waits for commands that it started.
 * `finished`: it has had its last word and should now exit. `hopeless`: there is no point in waiting.
 */
export type Progress = 'working' | 'offline' | 'background' | 'finished' | 'hopeless';

/** Turns the messages of one call into events. */
export interface Decoder {
  /** The events in the next message. Never `session_end`: that is the `outcome`. */
  decode(message: Message): RunnerEvent[];
  /** For a program that tells some things only on stderr. */
  overhear?(stderr: string): void;
  readonly progress: Progress;
  /** How the call stands, if the output were to end here. Without one it has no result. */
  readonly outcome: SessionEnd | Failure | undefined;
  /** What the call has used so far. */
  readonly usage: Usage | undefined;
  readonly refused: ReadonlyMap<unknown, Refusal>;
  /** The commands that the agent started, and that have not ended. */
  readonly unfinished: readonly string[];
  /** The exit code tells of something that followed the outcome, and does not undo it. */
  readonly excusesExit?: boolean;
}

/** A structured output format. To add one, write this and list it in `AgentOutput`. */
export interface Format {
  /** Whether this message opens such output. After plain text it could be a quotation, so be stricter. */
  opensWith(message: Message, afterText: boolean): boolean;
  decoder(): Decoder;
}

/** The end of a call that went well. */
export function replyOf(text: string, { refused, usage }: Decoder): SessionEnd {
  const deniedTools = [...new Set([...refused.values()].map(({ tool }) => tool))];
  const reply = new Tail(MAX_REPLY).add(Buffer.from(text));
  return {
    kind: 'session_end',
    output: reply.text,
    ...(reply.truncated && { truncated: true }),
    ...(deniedTools.length > 0 && { deniedTools }),
    ...(usage && { usage }),
  };
}

/** The end of a call that one of the user's hooks cut short. What the hook says is no sign of any other cause. */
export function stoppedByHook({ name }: Program, said: string): Failure {
  const quote = said ? `It said: ${said.slice(0, 2000)}` : 'It gave no reason.';
  const message = `${name} was stopped by a hook in your settings. Change the hook, or the task. ${quote}`;
  return { kind: 'failure', code: 'AGENT_FAILED', message };
}

/** The text in a message's content, which is a string or a list of blocks. */
export function textOf(content: unknown): string {
  if (typeof content === 'string') return content;
  return asMessages(content)
    .flatMap(({ text }) => asText(text) || [])
    .join('\n');
}

/** The messages in a line of JSON: one, or a list. Any other text holds none. */
export function parseMessages(line: string): Message[] {
  const json = line.trimStart();
  try {
    return /^\[?\{/.test(json) ? asMessages([JSON.parse(json)].flat()) : [];
  } catch {
    return [];
  }
}

/** An object as a message. Anything else is a message with nothing in it. */
export function asMessage(value: unknown): Message {
  return typeof value === 'object' && value !== null ? (value as Message) : {};
}

export function asMessages(value: unknown): Message[] {
  return Array.isArray(value) ? value.map(asMessage) : [];
}

export function asText(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

export function asNumber(value: unknown): number {
  return typeof value === 'number' ? value : 0;
}
