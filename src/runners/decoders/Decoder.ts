import type { ErrorCode } from '../../events/HarnessError';
import type { RunnerEvent, SessionEnd, Usage } from '../../events/RunnerEvent';
import { Tail } from '../Tail';

/** How many bytes of a reply are kept, from its end. */
export const MAX_REPLY = 8 * 1024 * 1024;

/** One JSON object of an agent program's output. Nothing about its shape can be taken for granted. */
export type Message = Readonly<Record<string, unknown>>;

/** Why a call failed, before it is made an error. */
export interface Failure {
  kind: 'failure';
  code: ErrorCode;
  message: string;
  until?: Date;
}

/** `finished`: it has had its last word and should now exit. `hopeless`: there is no point in waiting. */
export type Progress = 'working' | 'finished' | 'hopeless';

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
}

/** A structured output format. To add one, write this and list it in `AgentOutput`. */
export interface Format {
  /** Whether this message opens such output. After plain text it could be a quotation, so be stricter. */
  opensWith(message: Message, afterText: boolean): boolean;
  decoder(): Decoder;
}

/** The end of a call that went well. */
export function replyOf(text: string, denied: ReadonlySet<string>, usage: Usage | undefined): SessionEnd {
  const reply = new Tail(MAX_REPLY).add(Buffer.from(text));
  return {
    kind: 'session_end',
    output: reply.text,
    ...(reply.truncated && { truncated: true }),
    ...(denied.size > 0 && { deniedTools: [...denied] }),
    ...(usage && { usage }),
  };
}

/** The text in a message's content, which is a string or a list of blocks. */
export function textOf(content: unknown): string {
  if (typeof content === 'string') return content;
  return asMessages(content)
    .flatMap(({ text }) => asText(text) || [])
    .join('\n');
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
