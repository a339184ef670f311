import type { AgentSession, RunnerEvent, SessionEnd, Usage } from '../../events/RunnerEvent';
import { status } from '../../scope/publish';
import { currentScope } from '../../scope/Scope';
import { type Failure, failureKind, findCause, isLimitNotice, type Program, toFailure } from '../failures';
import { addUsage } from '../Runner';
import { ClaudeDenialTracker } from './ClaudeDenialTracker';
import { type Decoder, MAX_REPLY, type Progress, stoppedByHook, toSessionEnd } from './Decoder';
import { asMessage, asMessages, asNumber, asText, contentText, type Message, parseMessages } from './Message';

export const CLAUDE: Program = {
  name: 'Claude Code',
  howToLogIn: 'Run "claude auth login", or set ANTHROPIC_API_KEY',
};

/** The first version that does not expand "@path" in a prompt. */
const VERBATIM_SINCE = '2.1.248';
const warnedVersions = (): Set<string> => new Set();

/** Decodes Claude Code's `stream-json`, its `json` (the result alone), and the messages of its SDK. */
export class ClaudeDecoder implements Decoder {
  usage: Usage | undefined;
  ownInputTokens = 0;
  unfinished: string[] = [];
  ignoresExitCode = false;
  protected program = CLAUDE;
  private readonly denialTracker = new ClaudeDenialTracker();
  readonly denied = this.denialTracker.denied;
  /** The latest result. There is one more each time that a background command or a late text wakes the agent. */
  private result?: SessionEnd | Failure;
  private hasNewTurn = false;
  /** The ids of the steering texts that Claude Code has read, and not yet given to the model. */
  private readonly queued = new Set<unknown>();
  private sessionId = '';
  private total?: Usage;
  /** The API's latest error, until a turn succeeds. */
  private apiError?: Failure;
  private lastingErrors = 0;
  /** The `rate_limit_info` of a subscription's limit, while that is in force. */
  private limit?: Message;
  private lastTurn?: { id: unknown };
  /** The last message that had any text, not counting those of subagents. */
  private lastText?: { id: unknown; text: string };
  private hookReason = '';

  static opensWith({ type, subtype, message, session_id, is_error }: Message, afterText: boolean): boolean {
    const hasSession = typeof session_id === 'string';
    if (afterText && !hasSession) return false;
    if (type === 'system') return subtype === 'init' || (hasSession && typeof subtype === 'string');
    if (type === 'rate_limit_event') return hasSession;
    if (type === 'result') return typeof subtype === 'string' && typeof is_error === 'boolean';
    return type === 'assistant' && Array.isArray(asMessage(message).content);
  }

  get progress(): Progress {
    // Claude Code would retry for three minutes. Once is enough for it to renew an expired token.
    if (this.lastingErrors > 1) return 'failed';
    if (this.limit) return 'finished';
    if (!this.result || this.awaitsResult) return 'working';
    return this.result.kind === 'session_end' && this.unfinished.length > 0 ? 'background' : 'finished';
  }

  get outcome(): SessionEnd | Failure | undefined {
    const outcome = (this.awaitsResult ? undefined : this.result) ?? this.apiError;
    if (!this.limit || (outcome?.kind === 'failure' && failureKind(outcome.code) === 'lasting'))
      return outcome;
    const end = new Date(asNumber(this.limit.resetsAt) * 1000);
    const until = Number(end) ? end : undefined;
    // Why there is no extra usage matters only where the limit has no end.
    const code = findCause('', 429, until ? undefined : this.limit.overageDisabledReason);
    return toFailure(code, this.program, '', until);
  }

  get session(): AgentSession | undefined {
    if (!this.sessionId || this.program !== CLAUDE) return undefined;
    return { program: 'claude', id: this.sessionId, ...(this.total && { total: this.total }) };
  }

  private get awaitsResult(): boolean {
    return this.hasNewTurn || (this.queued.size > 0 && this.result?.kind === 'session_end');
  }

  decode(message: Message): RunnerEvent[] {
    switch (message.type) {
      case 'stream_event':
        return decodeDelta(message);
      case 'command_lifecycle':
        this.onSteering(message);
        break;
      case 'assistant':
        return this.onTurn(message);
      case 'user':
        return asMessages(asMessage(message.message).content).flatMap((block) => this.onToolResult(block));
      case 'tool_progress': {
        const text = `${asText(message.tool_name)} has run for ${asNumber(message.elapsed_time_seconds)} s`;
        return [{ kind: 'tool_progress', id: asText(message.tool_use_id), text }];
      }
      case 'system':
        this.onSystem(message);
        break;
      case 'rate_limit_event':
        this.onLimit(asMessage(message.rate_limit_info));
        break;
      case 'result':
        this.onResult(message);
    }
    return [];
  }

  /** Records the reason that a hook gives for stopping the call. */
  onHookOutput(output: Message): void {
    if (output.continue === false) this.hookReason = asText(output.stopReason);
  }

  private onSystem(message: Message): void {
    switch (message.subtype) {
      case 'init':
        if (!this.result) this.reportFailedServers(asMessages(message.mcp_servers));
        warnIfOld(asText(message.claude_code_version));
        this.hasNewTurn = true;
        this.sessionId = asText(message.session_id);
        break;
      case 'api_retry':
        this.onRetry(message);
        break;
      case 'permission_denied':
        this.denialTracker.onPermissionDenied(message);
        break;
      case 'hook_response':
        this.onHookOutput(asMessage(parseMessages(asText(message.stdout))[0]));
        break;
      case 'background_tasks_changed':
        this.unfinished = asMessages(message.tasks)
          .filter(({ ambient }) => !ambient)
          .map(({ description }) => asText(description) || 'a command');
    }
  }

  /** A text's turn opens with `init` only after the user's hooks, which may take longer than we wait for an exit. */
  private onSteering({ command_uuid, state }: Message): void {
    if (state === 'queued') this.queued.add(command_uuid);
    else if (this.queued.delete(command_uuid) && state === 'started') this.hasNewTurn = true;
  }

  private onTurn(turn: Message): RunnerEvent[] {
    const { error, api_error_status, is_api_error_message, parent_tool_use_id } = turn;
    const { id, content, usage } = asMessage(turn.message);
    const text = contentText(content);
    // Claude Code reports its own errors as assistant messages.
    if (error || is_api_error_message || isLimitNotice(text)) {
      this.apiError = toFailure(findCause(text, api_error_status, error), this.program, text);
      return [];
    }
    this.apiError = undefined;
    this.lastingErrors = 0;
    // Each block of a turn repeats its usage. The sum is for a call that never reaches its result.
    if (usage && id !== this.lastTurn?.id) this.usage = addUsage(this.usage, parseUsage(asMessage(usage)));
    this.lastTurn = { id };
    if (text.trim() && !parent_tool_use_id) {
      const before = id && this.lastText?.id === id ? `${this.lastText.text.slice(-MAX_REPLY)}\n` : '';
      this.lastText = { id, text: before + text };
    }
    const blocks = asMessages(content);
    for (const block of blocks) if (block.type === 'tool_use') this.denialTracker.onUse(block);
    return blocks.flatMap(decodeBlock);
  }

  private onToolResult({ type, tool_use_id, content, is_error }: Message): RunnerEvent[] {
    if (type !== 'tool_result') return [];
    const [output, isError] = [contentText(content), is_error === true];
    this.denialTracker.onToolResult(tool_use_id, output, isError);
    return [{ kind: 'tool_result', id: asText(tool_use_id), output, isError }];
  }

  private onRetry({ error, error_status, attempt, retry_delay_ms }: Message): void {
    // Only a lost connection has no status.
    const code = error_status ? findCause('', error_status, error) : findCause('', error, 'server_error');
    this.apiError = code === 'AGENT_FAILED' ? undefined : toFailure(code, this.program, '');
    if (failureKind(code) === 'lasting') return void this.lastingErrors++;
    const trouble = error_status ? `got error ${asNumber(error_status)} from` : 'could not reach';
    status(`Claude Code ${trouble} its API, and will try again (retry ${asNumber(attempt)})`, {
      until: new Date(Date.now() + asNumber(retry_delay_ms)),
    });
  }

  private onLimit(info: Message): void {
    // An account that pays for extra usage carries on past its limit.
    const hasExtraUsage = info.isUsingOverage === true || asText(info.overageStatus).startsWith('allowed');
    this.limit = info.status === 'rejected' && !hasExtraUsage ? info : undefined;
  }

  private onResult(message: Message): void {
    this.hasNewTurn = false;
    // A result with no turns did no work, so the earlier reply stands.
    this.ignoresExitCode = message.num_turns === 0 && this.result?.kind === 'session_end';
    if (this.ignoresExitCode) return void (this.limit = undefined);
    this.count(message);
    this.denialTracker.onResult(message);
    this.result =
      this.findFailure(message) ?? toSessionEnd(this.withEarlierJson(this.findReply(message)), this);
    if (this.progress === 'background')
      status(`${this.program.name} has replied, and waits for: ${this.unfinished.join(', ').slice(0, 300)}`);
  }

  private count(result: Message): void {
    const total = parseTotalUsage(result);
    if (total) this.usage = this.total = total;
    const own = parseTotalUsage({ usage: result.usage, modelUsage: result.model_usage_since_last_result });
    this.ownInputTokens += own?.inputTokens ?? 0;
    // The `json` format has no `init`.
    if (result.num_turns) this.sessionId ||= asText(result.session_id);
  }

  private findFailure(message: Message): Failure | undefined {
    const { subtype = 'success', is_error, errors, api_error_status, terminal_reason, num_turns } = message;
    const output = asText(message.result);
    if (terminal_reason === 'hook_stopped') return stoppedByHook(this.program, this.hookReason || output);

    if (is_error || subtype !== 'success' || isLimitNotice(output)) {
      if (asText(terminal_reason).startsWith('aborted'))
        return toFailure('AGENT_INTERRUPTED', this.program, '');
      const errorText = (output || [errors].flat().map(asText).join(' ')).slice(-2000);
      const resultCode = findCause(errorText, subtype, api_error_status);
      // The earlier API error has the program's name for the cause, which is more exact than a status.
      const code = failureKind(resultCode) === 'lasting' ? resultCode : (this.apiError?.code ?? resultCode);
      const fallback = asText(subtype).replace('success', 'it gave no reason');
      return toFailure(code, this.program, errorText || fallback);
    }
    // A hook has blocked the prompt, which the notice repeats.
    if (num_turns === 0 && !this.lastTurn)
      return stoppedByHook(this.program, output.replace(/\s*\nOriginal prompt:.*/s, ''));
    return undefined;
  }

  private findReply({ result, structured_output }: Message): string {
    if (asText(result).trim()) return asText(result);
    return structured_output == null ? (this.lastText?.text ?? '') : JSON.stringify(structured_output);
  }

  /** Keeps an earlier JSON reply, which an agent does not repeat when a background command or a late text wakes it. */
  private withEarlierJson(reply: string): string {
    const before = this.result?.kind === 'session_end' ? this.result.output : '';
    return /\{\s*"/.test(before) && before !== reply ? `${before}\n\n${reply}` : reply;
  }

  private reportFailedServers(servers: Message[]): void {
    for (const { name } of servers.filter((server) => server.status === 'failed'))
      status(`The MCP server "${asText(name)}" did not start, so ${this.program.name} lacks its tools.`);
  }
}

function warnIfOld(version: string): void {
  if (!version || version.localeCompare(VERBATIM_SINCE, 'en', { numeric: true }) >= 0) return;
  const warned = currentScope()?.run.get(warnedVersions);
  if (warned?.has(version)) return;
  warned?.add(version);
  const message = `Claude Code ${version} puts any file that a prompt names with "@" into that prompt. Upgrade it to ${VERBATIM_SINCE} or later.`;
  status(message, { importance: 'critical' });
}

/** A subagent's pieces are left out, since they would be mixed up with the agent's own. */
function decodeDelta({ event, parent_tool_use_id }: Message): RunnerEvent[] {
  const { type, text } = asMessage(asMessage(event).delta);
  return type === 'text_delta' && text && !parent_tool_use_id ? [{ kind: type, text: asText(text) }] : [];
}

function decodeBlock(block: Message): RunnerEvent[] {
  const { type, id, name, input } = block;
  if (type === 'tool_use') return [{ kind: 'tool_call', id: asText(id), name: asText(name), input }];
  if (type !== 'text' && type !== 'thinking') return [];
  const text = asText(block[type]);
  return text ? [{ kind: type, text }] : [];
}

/** Parses a `usage` object, whose fields the API, Claude Code and Cursor each spell differently. */
function parseUsage(usage: Message): Usage {
  const sum = (...fields: string[]): number => fields.reduce((n, field) => n + asNumber(usage[field]), 0);
  return {
    inputTokens:
      sum('input_tokens', 'cache_read_input_tokens', 'cache_creation_input_tokens') +
      sum('inputTokens', 'cacheReadInputTokens', 'cacheCreationInputTokens') +
      sum('cacheReadTokens', 'cacheWriteTokens'),
    outputTokens: sum('output_tokens', 'outputTokens'),
  };
}

/** What a `result` message says that the whole call used. */
function parseTotalUsage({ usage, modelUsage, total_cost_usd }: Message): Usage | undefined {
  // `usage` leaves out subagents, and a turn that the budget cut short.
  const byModel = Object.values(asMessage(modelUsage));
  const parts = byModel.length > 0 ? byModel : [usage];
  const tokens = parts.map(asMessage).map(parseUsage).reduce(addUsage, undefined);
  if (tokens && typeof total_cost_usd === 'number') return { ...tokens, costUsd: total_cost_usd };
  return parts[0] ? tokens : undefined;
}
