import type { ErrorCode } from '../../events/HarnessError';
import type { RunnerEvent, SessionEnd, Usage } from '../../events/RunnerEvent';
import { status } from '../../events/status';
import { asMessage, asMessages, asNumber, asText, replyOf, textOf } from './Decoder';
import type { Decoder, Failure, Format, Message, Progress } from './Decoder';
import { causeIn, failure, type Program } from './failure';

const CODEX: Program = { name: 'Codex', howToLogIn: 'Run "codex login", or set its API key' };

/** Codex gives no error codes. These are its own wordings, beside those that all programs share. */
const SIGNS: [ErrorCode, RegExp][] = [
  ['AGENT_LOGIN', /status:? 401|^missing environment variable|(log|sign) in again/i],
  ['AGENT_RATE_LIMITED', /status:? 429|^quota exceeded/i],
  ['AGENT_OVERLOADED', /status:? (503|529)|at capacity|high demand/i],
];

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
  private reply = '';
  private ended = false;
  /** The latest error, where nothing has gone well since. */
  private error?: Failure;
  private refusedLogins = 0;
  private readonly running = new Set<string>();
  private readonly denied = new Set<string>();

  get progress(): Progress {
    // One retry is enough for it to renew an expired token.
    if (this.refusedLogins > 1) return 'hopeless';
    return this.ended ? 'finished' : 'working';
  }

  get outcome(): SessionEnd | Failure | undefined {
    return this.error ?? (this.ended ? replyOf(this.reply, this.denied, this.usage) : undefined);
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
        [this.ended, this.error, this.refusedLogins] = [true, undefined, 0];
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
    if (stderr.includes('error=patch rejected')) this.deny('file_change');
  }

  private onItem(item: Message, completed: boolean): RunnerEvent[] {
    const [id, type, text] = [asText(item.id), asText(item.type), asText(item.text)];
    // An item of this type is a mere warning.
    if (type === 'error') return [];
    [this.error, this.refusedLogins] = [undefined, 0];

    if (TOOLS.has(type)) {
      const call = toolCallOf(item);
      const events: RunnerEvent[] = this.running.delete(id) ? [] : [{ kind: 'tool_call', id, ...call }];
      if (item.status === 'declined') this.deny(call.name);
      if (completed) events.push({ kind: 'tool_result', id, ...toolResultOf(item) });
      else this.running.add(id);
      return events;
    }
    if (!completed || !text) return [];
    if (type === 'agent_message') return [{ kind: 'text', text: (this.reply = text) }];
    return type === 'reasoning' ? [{ kind: 'thinking', text }] : [];
  }

  private onError(said: string): void {
    const retry = /^Reconnecting\.\.\. (.*?) \((.*)\)$/s.exec(said);
    this.error = failureOf(retry?.[2] ?? said);
    if (this.error.code === 'AGENT_LOGIN') this.refusedLogins++;
    else if (retry) status(`Codex will try its API again (${retry[1]}): ${retry[2]?.slice(0, 300)}`);
  }

  private count({ input_tokens, output_tokens }: Message): void {
    // Cached input and reasoning are already part of these two.
    this.usage = {
      inputTokens: (this.usage?.inputTokens ?? 0) + asNumber(input_tokens),
      outputTokens: (this.usage?.outputTokens ?? 0) + asNumber(output_tokens),
    };
  }

  private deny(tool: string): void {
    if (this.denied.size === 0) status('Codex takes no list of allowed tools: --allow-all lifts its sandbox');
    this.denied.add(tool);
  }
}

function failureOf(text: string): Failure {
  const said = text.slice(0, 2000) || 'it gave no reason';
  return failure(SIGNS.find(([, sign]) => sign.test(said))?.[0] ?? causeIn(said), CODEX, said);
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
