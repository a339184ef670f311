import type { ErrorCode } from '../../events/HarnessError';
import type { RunnerEvent, SessionEnd, Usage } from '../../events/RunnerEvent';
import { status } from '../../events/status';
import { asMessage, asMessages, asNumber, asText, replyOf, textOf } from './Decoder';
import type { Decoder, Failure, Format, Message, Progress } from './Decoder';
import { plus, usageOfResult } from './claudeUsage';
import { causeIn, failure, isLimitNotice, type Program } from './failure';

export const CLAUDE: Program = {
  name: 'Claude Code',
  howToLogIn: 'Run "claude auth login", or set ANTHROPIC_API_KEY',
};

/** By HTTP status, by the `error` of a message, or by the `subtype` of a result. */
const CAUSES = new Map<unknown, ErrorCode>([
  [401, 'AGENT_LOGIN'],
  ['authentication_failed', 'AGENT_LOGIN'],
  [429, 'AGENT_RATE_LIMITED'],
  ['rate_limit', 'AGENT_RATE_LIMITED'],
  [529, 'AGENT_OVERLOADED'],
  ['overloaded', 'AGENT_OVERLOADED'],
  ['error_max_budget_usd', 'BUDGET_REACHED'],
]);

/** Claude Code's `stream-json`, and its `json`, which is the result alone. */
export const claudeFormat: Format = {
  opensWith({ type, subtype, message, session_id, is_error }, afterText) {
    const hasSession = typeof session_id === 'string';
    if (afterText && !hasSession) return false;
    if (type === 'system') return subtype === 'init' || (hasSession && typeof subtype === 'string');
    if (type === 'rate_limit_event') return hasSession;
    if (type === 'result') return typeof subtype === 'string' && typeof is_error === 'boolean';
    return type === 'assistant' && Array.isArray(asMessage(message).content);
  },
  decoder: () => new ClaudeDecoder(),
};

/** Decodes the messages of Claude Code, whether read from its output or yielded by its SDK. */
export class ClaudeDecoder implements Decoder {
  usage: Usage | undefined;
  private result?: SessionEnd | Failure;
  /** The API's refusal, where nothing has gone well since. */
  private refusal?: Failure;
  private refusedLogins = 0;
  /** A subscription's limit, while it is in force. */
  private limit?: { until?: Date };
  private lastTurn?: unknown;
  protected program = CLAUDE;
  protected readonly denied = new Set<string>();

  get progress(): Progress {
    // Claude Code would retry for three minutes. Once is enough for it to renew an expired token.
    if (this.refusedLogins > 1) return 'hopeless';
    return this.result || this.limit ? 'finished' : 'working';
  }

  get outcome(): SessionEnd | Failure | undefined {
    if (this.limit) return failure('AGENT_RATE_LIMITED', this.program, '', this.limit.until);
    return this.result ?? this.refusal;
  }

  decode(message: Message): RunnerEvent[] {
    switch (message.type) {
      case 'assistant':
        return this.onTurn(message);
      case 'user':
        return asMessages(asMessage(message.message).content).flatMap((block) => this.onToolResult(block));
      case 'tool_progress': {
        const text = `${asText(message.tool_name)} has run for ${asNumber(message.elapsed_time_seconds)} s`;
        return [{ kind: 'tool_progress', id: asText(message.tool_use_id), text }];
      }
      case 'system':
        if (message.subtype === 'init') this.result = undefined;
        if (message.subtype === 'api_retry') this.onRetry(message);
        break;
      case 'rate_limit_event':
        this.onLimit(asMessage(message.rate_limit_info));
        break;
      case 'result':
        this.usage = usageOfResult(message) ?? this.usage;
        this.result = this.resultOf(message);
    }
    return [];
  }

  private onTurn({ message, error, api_error_status, is_api_error_message }: Message): RunnerEvent[] {
    const { id, content, usage } = asMessage(message);
    const text = textOf(content);
    // The program's own complaints come dressed as the model's words.
    if (error || is_api_error_message || isLimitNotice(text)) {
      this.refusal = failure(
        CAUSES.get(api_error_status) ?? CAUSES.get(error) ?? causeIn(text),
        this.program,
        text,
      );
      return [];
    }
    [this.refusal, this.refusedLogins] = [undefined, 0];
    // Each block of a turn repeats its usage. The sum serves a call that never reaches its result.
    if (usage && id !== this.lastTurn) this.usage = plus(this.usage, asMessage(usage));
    this.lastTurn = id;
    return asMessages(content).flatMap(eventsOfBlock);
  }

  private onToolResult({ type, tool_use_id, content, is_error }: Message): RunnerEvent[] {
    if (type !== 'tool_result') return [];
    const output = textOf(content);
    // A tool that was withheld, rather than denied, is missing from the result's list.
    const withheld = /^<tool_use_error>.*No such tool available: (\w+)\. \1 is disabled/.exec(output)?.[1];
    if (is_error && withheld) this.denied.add(withheld);
    return [{ kind: 'tool_result', id: asText(tool_use_id), output, isError: is_error === true }];
  }

  private onRetry({ error, error_status, attempt, retry_delay_ms }: Message): void {
    const code = CAUSES.get(error_status) ?? CAUSES.get(error);
    this.refusal = code && failure(code, this.program, '');
    if (code === 'AGENT_LOGIN') return void this.refusedLogins++;
    const trouble = error_status ? `got error ${asNumber(error_status)} from` : 'could not reach';
    status(`Claude Code ${trouble} its API, and will try again (retry ${asNumber(attempt)})`, {
      until: new Date(Date.now() + asNumber(retry_delay_ms)),
    });
  }

  private onLimit({ status, resetsAt, isUsingOverage, overageStatus }: Message): void {
    // An account that pays for extra usage carries on past its limit.
    const carriesOn = isUsingOverage === true || asText(overageStatus).startsWith('allowed');
    const until = resetsAt ? new Date(asNumber(resetsAt) * 1000) : undefined;
    this.limit =
      status === 'rejected' && !carriesOn ? { until: Number(until) ? until : undefined } : undefined;
  }

  private resultOf(message: Message): SessionEnd | Failure {
    const { subtype = 'success', is_error, errors, api_error_status, terminal_reason } = message;
    const output = asText(message.result);

    if (is_error || subtype !== 'success' || isLimitNotice(output)) {
      if (asText(terminal_reason).startsWith('aborted'))
        return failure('AGENT_INTERRUPTED', this.program, '');
      const said = (output || [errors].flat().map(asText).join(' ')).slice(-2000);
      const code = CAUSES.get(subtype) ?? CAUSES.get(api_error_status) ?? this.refusal?.code ?? causeIn(said);
      return failure(code, this.program, said || asText(subtype).replace('success', 'it gave no reason'));
    }

    for (const { tool_name } of asMessages(message.permission_denials)) this.denied.add(asText(tool_name));
    return replyOf(output, this.denied, this.usage);
  }
}

function eventsOfBlock(block: Message): RunnerEvent[] {
  const { type, id, name, input } = block;
  if (type === 'tool_use') return [{ kind: 'tool_call', id: asText(id), name: asText(name), input }];
  if (type !== 'text' && type !== 'thinking') return [];
  const text = asText(block[type]);
  return text ? [{ kind: type, text }] : [];
}
