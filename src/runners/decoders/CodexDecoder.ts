import type { RunnerEvent, SessionEnd, Usage } from '../../events/RunnerEvent';
import { status } from '../../scope/publish';
import { causeOf, type Failure, failure, kindOf, type Program } from '../failures';
import {
  asMessage,
  asMessages,
  asNumber,
  asText,
  type Decoder,
  type Format,
  type Message,
  type Progress,
  type Refusal,
  replyOf,
  stoppedByHook,
  textOf,
} from './Decoder';

const CODEX: Program = { name: 'Codex', howToLogIn: 'Run "codex login", or set its API key' };

/** The items that are the use of a tool. */
const TOOLS = new Set([
  'command_execution',
  'file_change',
  'mcp_tool_call',
  'collab_tool_call',
  'web_search',
]);

/** The output of `codex exec --json`. */
export const codexFormat: Format = {
  opensWith: ({ type, thread_id }, afterText) =>
    type === 'thread.started' ? typeof thread_id === 'string' : type === 'turn.started' && !afterText,
  decoder: () => new CodexDecoder(),
};

/** Decodes the events of Codex. The reply is the last message of its turn. */
export class CodexDecoder implements Decoder {
  usage: Usage | undefined;
  readonly refused = new Map<string, Refusal>();
  private reply = '';
  private ended = false;
  private hasActed = false;
  /** The latest error, where nothing has gone well since. */
  private error?: Failure;
  private lastingErrors = 0;
  private isOffline = false;
  /** The tools at work, by id, each with its command if it has one. */
  private readonly running = new Map<string, string>();

  get progress(): Progress {
    // One retry is enough for it to renew an expired token.
    if (this.lastingErrors > 1) return 'hopeless';
    if (this.ended) return 'finished';
    return this.error && this.isOffline ? 'offline' : 'working';
  }

  get outcome(): SessionEnd | Failure | undefined {
    if (this.error || !this.ended) return this.error;
    // When a hook blocks the prompt, the only sign is that the model was never asked.
    const isUnasked = !this.hasActed && this.usage?.inputTokens === 0;
    return isUnasked ? stoppedByHook(CODEX, '') : replyOf(this.reply, this);
  }

  get unfinished(): string[] {
    return [...this.running.values()].filter(Boolean);
  }

  decode(message: Message): RunnerEvent[] {
    switch (message.type) {
      case 'item.started':
      case 'item.completed':
        return this.onItem(asMessage(message.item), message.type === 'item.completed');
      case 'turn.started':
        [this.ended, this.reply] = [false, ''];
        break;
      case 'turn.completed':
        [this.ended, this.error, this.lastingErrors] = [true, undefined, 0];
        if (message.usage) this.count(asMessage(message.usage));
        break;
      case 'turn.failed':
        [this.ended, this.error] = [true, failureOf(asText(asMessage(message.error).message))];
        break;
      case 'error':
        this.onError(asText(message.message));
    }
    return [];
  }

  overhear(stderr: string): void {
    // A patch that the sandbox refuses makes no event at all.
    if (stderr.includes('error=patch rejected')) this.deny('file_change', 'sandbox');
  }

  private onItem(item: Message, completed: boolean): RunnerEvent[] {
    const [id, type, text] = [asText(item.id), asText(item.type), asText(item.text)];
    // An item of this type is a mere warning.
    if (type === 'error') return [];
    [this.error, this.lastingErrors, this.hasActed] = [undefined, 0, true];

    if (TOOLS.has(type)) {
      const call = toolCallOf(item);
      const events: RunnerEvent[] = this.running.delete(id) ? [] : [{ kind: 'tool_call', id, ...call }];
      if (item.status === 'declined') this.deny(call.name, 'approval');
      if (completed) events.push({ kind: 'tool_result', id, ...toolResultOf(item) });
      else this.running.set(id, asText(item.command));
      return events;
    }
    if (!completed || !text) return [];
    if (type === 'agent_message') return [{ kind: 'text', text: (this.reply = text) }];
    return type === 'reasoning' ? [{ kind: 'thinking', text }] : [];
  }

  private onError(said: string): void {
    const retry = /^Reconnecting\.\.\. (.*?) \((.*)\)$/s.exec(said);
    this.error = failureOf(retry?.[2] ?? said);
    this.isOffline = retry?.[1] === 'waiting for network';
    if (kindOf(this.error.code) === 'lasting') this.lastingErrors++;
    else if (retry) status(`Codex will try its API again (${retry[1]}): ${retry[2]?.slice(0, 300)}`);
  }

  private count({ input_tokens, output_tokens }: Message): void {
    // Cached input and reasoning are already part of these two.
    this.usage = {
      inputTokens: (this.usage?.inputTokens ?? 0) + asNumber(input_tokens),
      outputTokens: (this.usage?.outputTokens ?? 0) + asNumber(output_tokens),
    };
  }

  private deny(tool: string, cause: Refusal['cause']): void {
    this.refused.set(tool, { tool, cause });
  }
}

function failureOf(text: string): Failure {
  const said = text.slice(0, 2000) || 'it gave no reason';
  return failure(causeOf(said), CODEX, said);
}

function toolCallOf({ id, type, status, ...item }: Message): { name: string; input: unknown } {
  const { command, changes, server, tool } = item;
  if (type === 'command_execution') return { name: type, input: { command } };
  if (type === 'file_change') return { name: type, input: { path: asMessages(changes)[0]?.path, changes } };
  if (type === 'mcp_tool_call')
    return { name: `mcp__${asText(server)}__${asText(tool)}`, input: item.arguments };
  return { name: asText(type), input: item };
}

function toolResultOf(item: Message): { output: string; isError: boolean } {
  const changed = asMessages(item.changes).map(({ kind, path }) => `${asText(kind)} ${asText(path)}`);
  return {
    output:
      asText(item.aggregated_output) ||
      asText(asMessage(item.error).message) ||
      textOf(asMessage(item.result).content) ||
      changed.join('\n'),
    isError: item.status === 'failed' || item.status === 'declined' || asNumber(item.exit_code) !== 0,
  };
}
