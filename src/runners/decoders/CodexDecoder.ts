import type { AgentSession, RunnerEvent, SessionEnd, Usage } from '../../events/RunnerEvent';
import { status } from '../../scope/publish';
import { type Failure, failureKind, findCause, type Program, toFailure } from '../failures';
import { addUsage } from '../Runner';
import { type Decoder, type Progress, type RawDenial, stoppedByHook, toSessionEnd } from './Decoder';
import { asMessage, asMessages, asNumber, asText, contentText, type Message } from './Message';

const CODEX: Program = { name: 'Codex', howToLogIn: 'Run "codex login", or set its API key' };
const TOOL_ITEM = /^(command_execution|file_change|mcp_tool_call|collab_tool_call|web_search)$/;

/** Decodes the output of `codex exec --json`. The reply is the last message of its turn. */
export class CodexDecoder implements Decoder {
  usage: Usage | undefined;
  private threadId = '';
  readonly denied = new Map<string, RawDenial>();
  private reply = '';
  private ended = false;
  private hasActed = false;
  /** The latest error, until an item or a turn succeeds. */
  private error?: Failure;
  private lastingErrors = 0;
  private isOffline = false;
  /** The running tools, by id, each with its command if it has one. */
  private readonly running = new Map<string, string>();

  static opensWith({ type, thread_id }: Message, afterText: boolean): boolean {
    return type === 'thread.started' ? typeof thread_id === 'string' : type === 'turn.started' && !afterText;
  }

  get progress(): Progress {
    // One retry is enough for it to renew an expired token.
    if (this.lastingErrors > 1) return 'failed';
    if (this.ended) return 'finished';
    return this.error && this.isOffline ? 'offline' : 'working';
  }

  get outcome(): SessionEnd | Failure | undefined {
    if (this.error || !this.ended) return this.error;
    // When a hook blocks the prompt, the only sign is that the model was never asked.
    const wasBlocked = !this.hasActed && this.usage?.inputTokens === 0;
    return wasBlocked ? stoppedByHook(CODEX, '') : toSessionEnd(this.reply, this);
  }

  get session(): AgentSession | undefined {
    return this.threadId
      ? { program: 'codex', id: this.threadId, ...(this.usage && { total: this.usage }) }
      : undefined;
  }

  /** Codex reports only its total. */
  get ownInputTokens(): number {
    return Number(this.hasActed);
  }

  get unfinished(): string[] {
    return [...this.running.values()].filter(Boolean);
  }

  decode(message: Message): RunnerEvent[] {
    switch (message.type) {
      case 'item.started':
      case 'item.completed':
        return this.onItem(asMessage(message.item), message.type === 'item.completed');
      case 'thread.started':
        this.threadId = asText(message.thread_id);
        break;
      case 'turn.started':
        [this.ended, this.reply] = [false, ''];
        break;
      case 'turn.completed':
        [this.ended, this.error, this.lastingErrors] = [true, undefined, 0];
        if (message.usage) this.usage = addUsage(this.usage, parseUsage(asMessage(message.usage)));
        break;
      case 'turn.failed':
        [this.ended, this.error] = [true, parseFailure(asText(asMessage(message.error).message))];
        break;
      case 'error':
        this.onError(asText(message.message));
    }
    return [];
  }

  readStderr(stderr: string): void {
    // A patch that the sandbox refuses makes no event at all.
    if (stderr.includes('error=patch rejected')) this.deny('file_change', 'sandbox');
  }

  private onItem(item: Message, completed: boolean): RunnerEvent[] {
    const [id, type, text] = [asText(item.id), asText(item.type), asText(item.text)];
    // An item of this type is only a warning.
    if (type === 'error') return [];
    [this.error, this.lastingErrors, this.hasActed] = [undefined, 0, true];

    if (TOOL_ITEM.test(type)) {
      const call = parseToolCall(item);
      const events: RunnerEvent[] = this.running.delete(id) ? [] : [{ kind: 'tool_call', id, ...call }];
      if (item.status === 'declined') this.deny(call.name, 'approval');
      if (completed) events.push({ kind: 'tool_result', id, ...parseToolResult(item) });
      else this.running.set(id, asText(item.command));
      return events;
    }
    if (!completed || !text) return [];
    if (type === 'agent_message') return [{ kind: 'text', text: (this.reply = text) }];
    return type === 'reasoning' ? [{ kind: 'thinking', text }] : [];
  }

  private onError(errorText: string): void {
    const retry = /^Reconnecting\.\.\. (.*?) \((.*)\)$/s.exec(errorText);
    this.error = parseFailure(retry?.[2] ?? errorText);
    this.isOffline = retry?.[1] === 'waiting for network';
    if (failureKind(this.error.code) === 'lasting') this.lastingErrors++;
    else if (retry) status(`Codex will try its API again (${retry[1]}): ${retry[2]?.slice(0, 300)}`);
  }

  private deny(tool: string, cause: RawDenial['cause']): void {
    this.denied.set(tool, { tool, cause });
  }
}

/** Cached input and reasoning are already part of these two counts. */
function parseUsage({ input_tokens, output_tokens }: Message): Usage {
  return { inputTokens: asNumber(input_tokens), outputTokens: asNumber(output_tokens) };
}

function parseFailure(text: string): Failure {
  const errorText = text.slice(0, 2000) || 'it gave no reason';
  return toFailure(findCause(errorText), CODEX, errorText);
}

function parseToolCall({ id, type, status, ...item }: Message): { name: string; input: unknown } {
  const { command, changes, server, tool } = item;
  if (type === 'command_execution') return { name: type, input: { command } };
  if (type === 'file_change') return { name: type, input: { path: asMessages(changes)[0]?.path, changes } };
  if (type === 'mcp_tool_call')
    return { name: `mcp__${asText(server)}__${asText(tool)}`, input: item.arguments };
  return { name: asText(type), input: item };
}

function parseToolResult(item: Message): { output: string; isError: boolean } {
  const changed = asMessages(item.changes).map(({ kind, path }) => `${asText(kind)} ${asText(path)}`);
  return {
    output:
      asText(item.aggregated_output) ||
      asText(asMessage(item.error).message) ||
      contentText(asMessage(item.result).content) ||
      changed.join('\n'),
    isError: item.status === 'failed' || item.status === 'declined' || asNumber(item.exit_code) !== 0,
  };
}
