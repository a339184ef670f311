import type { RunnerEvent } from '../../events/RunnerEvent';
import type { Program } from '../failures';
import { ClaudeDecoder, claudeFormat } from './ClaudeDecoder';
import { asMessage, asNumber, asText, type Format, MAX_REPLY, type Message, textOf } from './Decoder';

const CURSOR: Program = { name: 'Cursor', howToLogIn: 'Run "agent login", or set CURSOR_API_KEY' };
const KEY_SOURCES = new Set<unknown>(['login', 'env', 'flag']);

/** Cursor's `stream-json` and `json`. They open as Claude Code's do, less the `uuid` on each message. */
export const cursorFormat: Format = {
  opensWith: (message, afterText) => !message.uuid && claudeFormat.opensWith(message, afterText),
  decoder: () => new CursorDecoder(),
};

/**
 * Cursor speaks a dialect of Claude Code's format, in which tool calls and thoughts are messages of their
 * own. A stream that shows no sign of Cursor is decoded just as Claude Code's is.
 */
class CursorDecoder extends ClaudeDecoder {
  private thought = '';
  /** What it has said since its last tool call. */
  private said = '';
  private streaming = false;

  override decode(message: Message): RunnerEvent[] {
    const { type, subtype, apiKeySource } = message;
    if (type === 'tool_call' || KEY_SOURCES.has(apiKeySource)) this.program = CURSOR;
    if (type === 'thinking' && subtype === 'delta') {
      if (this.thought.length < MAX_REPLY) this.thought += asText(message.text);
      return [];
    }
    const thought: RunnerEvent[] = this.thought ? [{ kind: 'thinking', text: this.thought }] : [];
    this.thought = '';
    return [...thought, ...this.eventsOf(message)];
  }

  private eventsOf(message: Message): RunnerEvent[] {
    if (message.type === 'tool_call') return this.onToolCall(message);
    if (this.program !== CURSOR) return super.decode(message);

    if (message.type === 'assistant') {
      const text = textOf(asMessage(message.message).content);
      // With --stream-partial-output, what came in pieces comes once more, whole.
      const isPiece = message.timestamp_ms !== undefined && message.model_call_id === undefined;
      if (this.streaming && !isPiece && text === this.said) return [];
      this.streaming = isPiece;
      this.said = this.said.length < MAX_REPLY ? this.said + text : text;
    }
    // Its result runs all its messages together, with nothing between them. The reply is the last.
    const isJoined =
      message.type === 'result' && this.said.trim() && asText(message.result).endsWith(this.said);
    return super.decode(isJoined && !message.is_error ? { ...message, result: this.said } : message);
  }

  private onToolCall({ subtype, call_id, tool_call }: Message): RunnerEvent[] {
    const id = asText(call_id);
    const { name, input, result } = toolOf(asMessage(tool_call));
    if (subtype === 'started') {
      this.said = '';
      return [{ kind: 'tool_call', id, name, input }];
    }
    if (subtype !== 'completed') return [];

    // The one key that holds an object tells how it went.
    const [how = 'success', details] =
      Object.entries(result).find(([, part]) => typeof part === 'object') ?? [];
    if (/rejected|denied/i.test(how)) this.refused.set(name, { tool: name, cause: 'approval' });
    const isError = !/success/i.test(how) || asNumber(asMessage(details).exitCode) !== 0;
    return [{ kind: 'tool_result', id, output: outputOf(asMessage(details ?? result)), isError }];
  }
}

/** `{ readToolCall: { args, result } }`, or for a tool with no form of its own `{ function: { name, arguments } }`. */
function toolOf(call: Message): { name: string; input: unknown; result: Message } {
  const key = Object.keys(call).find((name) => name.endsWith('ToolCall')) ?? 'function';
  const tool = asMessage(call[key]);
  return {
    name: asText(tool.name) || key.replace(/ToolCall$/, ''),
    input: tool.args ?? tool.arguments,
    result: asMessage(tool.result),
  };
}

function outputOf(details: Message): string {
  const { content, stdout, stderr, errorMessage, error, reason, message } = details;
  if (stdout !== undefined || stderr !== undefined) return asText(stdout) + asText(stderr);
  const text = [content, errorMessage, error, reason, message].find((field) => typeof field === 'string');
  return text ?? JSON.stringify(details);
}
