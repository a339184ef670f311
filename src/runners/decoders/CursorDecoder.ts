import type { RunnerEvent } from '../../events/RunnerEvent';
import type { Program } from '../failures';
import { ClaudeDecoder } from './ClaudeDecoder';
import { MAX_REPLY } from './Decoder';
import { asMessage, asNumber, asText, contentText, type Message } from './Message';

const CURSOR: Program = { name: 'Cursor', howToLogIn: 'Run "agent login", or set CURSOR_API_KEY' };
const KEY_SOURCES = new Set<unknown>(['login', 'env', 'flag']);

/**
 * Cursor speaks a dialect of Claude Code's format, in which tool calls and thoughts are messages of their
 * own. A stream that shows no sign of Cursor is decoded just as Claude Code's is.
 */
export class CursorDecoder extends ClaudeDecoder {
  private thought = '';
  /** The agent's text since its last tool call. */
  private recentText = '';
  private streaming = false;

  /** Cursor's output opens as Claude Code's does, but has no `uuid` on its messages. */
  static override opensWith(message: Message, afterText: boolean): boolean {
    return !message.uuid && super.opensWith(message, afterText);
  }

  override decode(message: Message): RunnerEvent[] {
    const { type, subtype, apiKeySource } = message;
    if (type === 'tool_call' || KEY_SOURCES.has(apiKeySource)) this.program = CURSOR;
    if (type === 'thinking' && subtype === 'delta') {
      if (this.thought.length < MAX_REPLY) this.thought += asText(message.text);
      return [];
    }
    const thought: RunnerEvent[] = this.thought ? [{ kind: 'thinking', text: this.thought }] : [];
    this.thought = '';
    return [...thought, ...this.decodeMessage(message)];
  }

  private decodeMessage(message: Message): RunnerEvent[] {
    if (message.type === 'tool_call') return this.onToolCall(message);
    if (this.program !== CURSOR) return super.decode(message);

    if (message.type === 'assistant') {
      const text = contentText(asMessage(message.message).content);
      // With --stream-partial-output, what came in pieces comes once more, whole.
      const isPiece = message.timestamp_ms !== undefined && message.model_call_id === undefined;
      if (this.streaming && !isPiece && text === this.recentText) return [];
      this.streaming = isPiece;
      this.recentText = this.recentText.length < MAX_REPLY ? this.recentText + text : text;
    }
    // Cursor's result joins all its messages with no separator. The reply is only the last one.
    const isJoined =
      message.type === 'result' && this.recentText.trim() && asText(message.result).endsWith(this.recentText);
    return super.decode(isJoined && !message.is_error ? { ...message, result: this.recentText } : message);
  }

  private onToolCall({ subtype, call_id, tool_call }: Message): RunnerEvent[] {
    const id = asText(call_id);
    const { name, input, result } = parseTool(asMessage(tool_call));
    if (subtype === 'started') {
      this.recentText = '';
      return [{ kind: 'tool_call', id, name, input }];
    }
    if (subtype !== 'completed') return [];

    // The key that holds an object names the outcome.
    const [outcome = 'success', details] =
      Object.entries(result).find(([, part]) => typeof part === 'object') ?? [];
    if (/rejected|denied/i.test(outcome)) this.denied.set(name, { tool: name, cause: 'approval' });
    const isError = !/success/i.test(outcome) || asNumber(asMessage(details).exitCode) !== 0;
    return [{ kind: 'tool_result', id, output: formatToolOutput(asMessage(details ?? result)), isError }];
  }
}

/** `{ readToolCall: { args, result } }`, or for a tool with no form of its own `{ function: { name, arguments } }`. */
function parseTool(call: Message): { name: string; input: unknown; result: Message } {
  const key = Object.keys(call).find((name) => name.endsWith('ToolCall')) ?? 'function';
  const tool = asMessage(call[key]);
  return {
    name: asText(tool.name) || key.replace(/ToolCall$/, ''),
    input: tool.args ?? tool.arguments,
    result: asMessage(tool.result),
  };
}

function formatToolOutput(details: Message): string {
  const { content, stdout, stderr, errorMessage, error, reason, message } = details;
  if (stdout !== undefined || stderr !== undefined) return asText(stdout) + asText(stderr);
  const text = [content, errorMessage, error, reason, message].find((field) => typeof field === 'string');
  return text ?? JSON.stringify(details);
}
