import type { RunnerEvent, SessionEnd, Usage } from '../../events/RunnerEvent';
import { status } from '../../scope/publish';
import { currentScope } from '../../scope/Scope';
import { causeOf, type Failure, failure, isLimitNotice, kindOf, type Program } from '../failures';
import { ClaudeRefusals } from './ClaudeRefusals';
import { addCall, usageOfResult } from './claudeUsage';
import {
  asMessage,
  asMessages,
  asNumber,
  asText,
  type Decoder,
  type Format,
  MAX_REPLY,
  type Message,
  parseMessages,
  type Progress,
  type Refusal,
  replyOf,
  stoppedByHook,
  textOf,
} from './Decoder';

export const CLAUDE: Program = {
  name: 'Claude Code',
  howToLogIn: 'Run "claude auth login", or set ANTHROPIC_API_KEY',
};

const KEEPS_TEXT_SINCE = '2.1.248';
const warnedVersions = (): Set<string> => new Set();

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
  readonly refused = new Map<unknown, Refusal>();
  unfinished: string[] = [];
  excusesExit = false;
  protected program = CLAUDE;
  private readonly refusals = new ClaudeRefusals(this.refused);
  /** The latest result. There is one more each time that a background command wakes the agent. */
  private result?: SessionEnd | Failure;
  private hasNewTurn = false;
  /** The API's error, where nothing has gone well since. */
  private apiError?: Failure;
  private lastingErrors = 0;
  /** The `rate_limit_info` of a subscription's limit, while that is in force. */
  private limit?: Message;
  private lastTurn?: { id: unknown };
  /** The last message that had any text, a subagent's aside. */
  private lastText?: { id: unknown; text: string };
  private hookReason = '';

  get progress(): Progress {
    // Claude Code would retry for three minutes. Once is enough for it to renew an expired token.
    if (this.lastingErrors > 1) return 'hopeless';
    if (this.limit) return 'finished';
    if (!this.result || this.hasNewTurn) return 'working';
    return this.result.kind === 'session_end' && this.unfinished.length > 0 ? 'background' : 'finished';
  }

  get outcome(): SessionEnd | Failure | undefined {
    const outcome = (this.hasNewTurn ? undefined : this.result) ?? this.apiError;
    if (!this.limit || (outcome?.kind === 'failure' && kindOf(outcome.code) === 'lasting')) return outcome;
    const end = new Date(asNumber(this.limit.resetsAt) * 1000);
    const until = Number(end) ? end : undefined;
    // Why there is no extra usage matters only where the limit has no end.
    const code = causeOf('', 429, until ? undefined : this.limit.overageDisabledReason);
    return failure(code, this.program, '', until);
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

  /** Takes in the output of a hook, which holds the reason when that stops the call. */
  onHookOutput({ continue: goesOn, stopReason }: Message): void {
    if (goesOn === false) this.hookReason = asText(stopReason);
  }

  private onSystem(message: Message): void {
    switch (message.subtype) {
      case 'init':
        if (!this.result) this.tellOfMissingServers(asMessages(message.mcp_servers));
        warnIfOld(asText(message.claude_code_version));
        this.hasNewTurn = true;
        break;
      case 'api_retry':
        this.onRetry(message);
        break;
      case 'permission_denied':
        this.refusals.onDenied(message);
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

  private onTurn(turn: Message): RunnerEvent[] {
    const { error, api_error_status, is_api_error_message, parent_tool_use_id } = turn;
    const { id, content, usage } = asMessage(turn.message);
    const text = textOf(content);
    // The program's own complaints come dressed as the model's words.
    if (error || is_api_error_message || isLimitNotice(text)) {
      this.apiError = failure(causeOf(text, api_error_status, error), this.program, text);
      return [];
    }
    [this.apiError, this.lastingErrors] = [undefined, 0];
    // Each block of a turn repeats its usage. The sum serves a call that never reaches its result.
    if (usage && id !== this.lastTurn?.id) this.usage = addCall(this.usage, asMessage(usage));
    this.lastTurn = { id };
    if (text.trim() && !parent_tool_use_id) {
      const before = id && this.lastText?.id === id ? `${this.lastText.text.slice(-MAX_REPLY)}\n` : '';
      this.lastText = { id, text: before + text };
    }
    const blocks = asMessages(content);
    for (const block of blocks) if (block.type === 'tool_use') this.refusals.onUse(block);
    return blocks.flatMap(eventsOfBlock);
  }

  private onToolResult({ type, tool_use_id, content, is_error }: Message): RunnerEvent[] {
    if (type !== 'tool_result') return [];
    const [output, isError] = [textOf(content), is_error === true];
    this.refusals.onToolResult(tool_use_id, output, isError);
    return [{ kind: 'tool_result', id: asText(tool_use_id), output, isError }];
  }

  private onRetry({ error, error_status, attempt, retry_delay_ms }: Message): void {
    // Only a lost connection has no status.
    const code = error_status ? causeOf('', error_status, error) : causeOf('', error, 'server_error');
    this.apiError = code === 'AGENT_FAILED' ? undefined : failure(code, this.program, '');
    if (kindOf(code) === 'lasting') return void this.lastingErrors++;
    const trouble = error_status ? `got error ${asNumber(error_status)} from` : 'could not reach';
    status(`Claude Code ${trouble} its API, and will try again (retry ${asNumber(attempt)})`, {
      until: new Date(Date.now() + asNumber(retry_delay_ms)),
    });
  }

  private onLimit(info: Message): void {
    // An account that pays for extra usage carries on past its limit.
    const carriesOn = info.isUsingOverage === true || asText(info.overageStatus).startsWith('allowed');
    this.limit = info.status === 'rejected' && !carriesOn ? info : undefined;
  }

  private onResult(message: Message): void {
    this.hasNewTurn = false;
    // A result of no turns has done nothing, and so undoes nothing.
    this.excusesExit = message.num_turns === 0 && this.result?.kind === 'session_end';
    if (this.excusesExit) return void (this.limit = undefined);
    this.usage = usageOfResult(message) ?? this.usage;
    this.refusals.onResult(message);
    this.result = this.failureIn(message) ?? replyOf(this.withVerdictBefore(this.replyIn(message)), this);
    if (this.progress === 'background')
      status(`${this.program.name} has replied, and waits for: ${this.unfinished.join(', ').slice(0, 300)}`);
  }

  private failureIn(message: Message): Failure | undefined {
    const { subtype = 'success', is_error, errors, api_error_status, terminal_reason, num_turns } = message;
    const output = asText(message.result);
    if (terminal_reason === 'hook_stopped') return stoppedByHook(this.program, this.hookReason || output);

    if (is_error || subtype !== 'success' || isLimitNotice(output)) {
      if (asText(terminal_reason).startsWith('aborted'))
        return failure('AGENT_INTERRUPTED', this.program, '');
      const said = (output || [errors].flat().map(asText).join(' ')).slice(-2000);
      const own = causeOf(said, subtype, api_error_status);
      // The error before the result has the program's name for the cause, which tells more than a status.
      const code = kindOf(own) === 'lasting' ? own : (this.apiError?.code ?? own);
      return failure(code, this.program, said || asText(subtype).replace('success', 'it gave no reason'));
    }
    // A hook has blocked the prompt, which the notice repeats.
    if (num_turns === 0 && !this.lastTurn)
      return stoppedByHook(this.program, output.replace(/\s*\nOriginal prompt:.*/s, ''));
    return undefined;
  }

  private replyIn({ result, structured_output }: Message): string {
    if (asText(result).trim()) return asText(result);
    return structured_output == null ? (this.lastText?.text ?? '') : JSON.stringify(structured_output);
  }

  /** An agent that is woken to hear that a command has ended does not repeat the JSON that it answered with. */
  private withVerdictBefore(reply: string): string {
    const before = this.result?.kind === 'session_end' ? this.result.output : '';
    return /\{\s*"/.test(before) && before !== reply ? `${before}\n\n${reply}` : reply;
  }

  private tellOfMissingServers(servers: Message[]): void {
    for (const { name } of servers.filter((server) => server.status === 'failed'))
      status(`The MCP server "${asText(name)}" did not start, so ${this.program.name} lacks its tools.`);
  }
}

function warnIfOld(version: string): void {
  if (!version || version.localeCompare(KEEPS_TEXT_SINCE, 'en', { numeric: true }) >= 0) return;
  const warned = currentScope()?.run.get(warnedVersions);
  if (warned?.has(version)) return;
  warned?.add(version);
  const message = `Claude Code ${version} puts any file that a prompt names with "@" into that prompt. Upgrade it to ${KEEPS_TEXT_SINCE} or later.`;
  status(message, { importance: 'critical' });
}

function eventsOfBlock(block: Message): RunnerEvent[] {
  const { type, id, name, input } = block;
  if (type === 'tool_use') return [{ kind: 'tool_call', id: asText(id), name: asText(name), input }];
  if (type !== 'text' && type !== 'thinking') return [];
  const text = asText(block[type]);
  return text ? [{ kind: type, text }] : [];
}
