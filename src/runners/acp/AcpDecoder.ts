import type { AgentSession, RunnerEvent, SessionEnd, Usage } from '../../events/RunnerEvent';
import { type Decoder, MAX_REPLY, type Progress, type RawDenial, toSessionEnd } from '../decoders/Decoder';
import { asMessage, asNumber, asText, type Message } from '../decoders/Message';
import { explainDenials } from '../explainDenials';
import { type Failure, findCause, isLimitNotice, toFailure } from '../failures';
import { addUsage, type AgentRequest } from '../Runner';
import type { Dialect } from './AcpProgram';
import { ToolCalls } from './ToolCalls';
import type { ToolUse } from './ToolUse';

const STOP_REASONS = new Map([
  ['max_tokens', 'it reached its limit of tokens. Split the task.'],
  ['max_turn_requests', 'it reached its limit of requests, or found itself in a loop. Split the task.'],
  ['refusal', 'its model refused to go on. Reword the task.'],
  ['cancelled', 'it cancelled its own turn. Run it again.'],
]);

/** The session in which the prompt is sent. */
export interface Turn {
  sessionId: string;
  /** The `program` of its `AgentSession`, if a later call can fork it. */
  owner?: string;
}

/** Decodes what an ACP program says in one turn. The reply is its last message. */
export class AcpDecoder implements Decoder {
  outcome: SessionEnd | Failure | undefined;
  /** The session that the program was asked to fork. */
  continued: AgentSession | undefined;
  readonly ownInputTokens = 0;
  readonly unfinished = [];
  private readonly tools: ToolCalls;
  private turn?: Turn;
  /** The chunks of a message or a thought, which become one event when something else follows. */
  private draft?: { kind: 'text' | 'thinking'; text: string };
  private messageId: unknown;
  private reply = '';
  private isReplyOver = false;
  private hasActed = false;
  /** The last denial, unless the agent has said something since. */
  private unansweredDenial?: RawDenial;
  private tokens?: Usage;
  private reportedCost = 0;

  /** @param forward Gets the requests and the responses, which are for the SDK. */
  constructor(
    private readonly dialect: Dialect,
    private readonly request: AgentRequest,
    private readonly forward: (message: Message) => void,
  ) {
    this.tools = new ToolCalls(dialect, request);
  }

  get progress(): Progress {
    if (!this.outcome) return 'working';
    return this.outcome.kind === 'failure' ? 'failed' : 'finished';
  }

  get ignoresExitCode(): boolean {
    return this.outcome !== undefined;
  }

  get denied(): ReadonlyMap<string, RawDenial> {
    return this.tools.denied;
  }

  /** Counted from the start of the conversation, as `ownUsage` expects. */
  get usage(): Usage | undefined {
    // A program reports a cost of 0 for a model whose price it does not know.
    const cost = this.reportedCost > 0 && { costUsd: this.ownCost };
    if (!this.tokens && !cost) return undefined;
    return addUsage(this.continued?.total, { inputTokens: 0, outputTokens: 0, ...this.tokens, ...cost });
  }

  get session(): AgentSession | undefined {
    const total = this.usage ?? this.continued?.total;
    return this.turn?.owner
      ? { program: this.turn.owner, id: this.turn.sessionId, ...(total && { total }) }
      : undefined;
  }

  private get ownCost(): number {
    const before = (this.dialect.forkKeepsCost && this.continued?.total?.costUsd) || 0;
    return this.reportedCost < before ? this.reportedCost : this.reportedCost - before;
  }

  /** Updates count only from here on: earlier ones replay the session's history. */
  startTurn(turn: Turn): void {
    this.turn = turn;
  }

  fail(failure: Failure): void {
    this.outcome ??= failure;
  }

  /** The tool use that a request for permission names, if the call may make it. */
  async permit(toolCall: Message, { canAllow }: { canAllow: boolean }): Promise<ToolUse | undefined> {
    if (!this.turn || this.outcome) return undefined;
    const { allowed, denial } = await this.tools.decide(toolCall, canAllow);
    this.unansweredDenial = denial ?? this.unansweredDenial;
    return allowed;
  }

  decode(message: Message): RunnerEvent[] {
    if (message.jsonrpc !== '2.0') return [];
    if ('id' in message) this.forward(message);
    if (!this.turn || this.outcome) return [];

    const { method, params, result } = message;
    if (method === undefined) {
      if (asMessage(result).stopReason !== undefined) this.onTurnEnd(asMessage(result));
      return this.endDraft();
    }
    const { sessionId, update, toolCall } = asMessage(params);
    if (sessionId !== this.turn.sessionId) return [];
    if (method === 'session/request_permission') {
      const shown = this.tools.onRequest(asMessage(toolCall));
      return shown.length > 0 ? [...this.onToolCall(), ...shown] : [];
    }
    return method === 'session/update' ? this.onUpdate(asMessage(update)) : [];
  }

  private onUpdate(update: Message): RunnerEvent[] {
    switch (update.sessionUpdate) {
      case 'agent_message_chunk':
        return this.onText(update);
      case 'agent_thought_chunk':
        return this.addToDraft('thinking', asText(asMessage(update.content).text));
      case 'tool_call':
        return [...this.onToolCall(), ...this.tools.onUpdate(update)];
      case 'tool_call_update':
        return this.tools.onUpdate(update);
      case 'usage_update': {
        const { amount, currency } = asMessage(update.cost);
        if (currency === 'USD') this.reportedCost = Math.max(this.reportedCost, toCount(amount));
      }
    }
    return [];
  }

  private onText({ content, messageId, _meta }: Message): RunnerEvent[] {
    const text = asText(asMessage(content).text);
    if (!text) return [];
    // Gemini CLI marks the start of a reply that replaces one that broke off.
    const isNew = this.isReplyOver || messageId !== this.messageId || asMessage(_meta).reset === true;
    const ended = isNew ? this.endDraft() : [];
    [this.messageId, this.isReplyOver] = [messageId, false];
    this.reply = append(isNew ? '' : this.reply, text);
    if (text.trim()) [this.hasActed, this.unansweredDenial] = [true, undefined];
    return [...ended, ...this.addToDraft('text', text), { kind: 'text_delta', text }];
  }

  private onToolCall(): RunnerEvent[] {
    [this.hasActed, this.isReplyOver] = [true, true];
    // Checked only when more work follows, so that a reply that is paid for is never thrown away.
    if (this.ownCost >= (this.request.maxCostUsd ?? Infinity))
      this.fail(toFailure('BUDGET_REACHED', this.dialect, ''));
    return this.endDraft();
  }

  private addToDraft(kind: 'text' | 'thinking', text: string): RunnerEvent[] {
    const ended = this.draft?.kind === kind ? [] : this.endDraft();
    this.draft = { kind, text: append(this.draft?.text ?? '', text) };
    return ended;
  }

  private endDraft(): RunnerEvent[] {
    const { draft } = this;
    this.draft = undefined;
    return draft?.text.trim() ? [draft] : [];
  }

  private onTurnEnd({ stopReason, usage }: Message): void {
    if (usage) this.tokens = parseTokens(asMessage(usage));
    this.outcome = this.findFailure(asText(stopReason)) ?? toSessionEnd(this.reply, this);
  }

  private findFailure(stopReason: string): Failure | undefined {
    const { dialect, reply, unansweredDenial } = this;
    if (stopReason !== 'end_turn') {
      const reason =
        STOP_REASONS.get(stopReason) ?? `it stopped for the reason "${stopReason.slice(0, 100)}".`;
      return toFailure('AGENT_FAILED', dialect, reason);
    }
    if (isLimitNotice(reply)) return toFailure(findCause(reply), dialect, reply);
    const [denial] = explainDenials(unansweredDenial ? [unansweredDenial] : [], this.request);
    const isCutOff = !this.hasActed || (!reply.trim() && this.tools.hasUnfinished);
    if (!denial) return isCutOff ? toFailure('AGENT_NO_RESULT', dialect, '') : undefined;
    const what = `${denial.tool}${denial.target ? ` (${denial.target})` : ''}`;
    const message = `${dialect.name} ended its turn when it was denied ${what}, so its work may be half done. ${denial.advice}`;
    return { kind: 'failure', code: 'AGENT_NO_RESULT', message };
  }
}

/** Keeps more of a text's end than a reply may hold, so that `toSessionEnd` sees that it is too long. */
function append(text: string, more: string): string {
  const whole = text + more;
  return whole.length > 2 * MAX_REPLY ? whole.slice(-MAX_REPLY - 1) : whole;
}

/** Programs differ in whether the input includes what was cached, and the output their thoughts. The total shows which. */
function parseTokens(usage: Message): Usage {
  const [input, output] = [toCount(usage.inputTokens), toCount(usage.outputTokens)];
  const cached = toCount(usage.cachedReadTokens) + toCount(usage.cachedWriteTokens);
  const [total, thoughts] = [toCount(usage.totalTokens), toCount(usage.thoughtTokens)];
  const isCachedApart = total - thoughts !== input + output && total >= input + output + cached;
  const inputTokens = isCachedApart ? input + cached : input;
  return { inputTokens, outputTokens: total === inputTokens + output ? output : output + thoughts };
}

/** A negative or endless amount would spoil a budget. */
function toCount(value: unknown): number {
  return Number.isFinite(value) ? Math.max(0, asNumber(value)) : 0;
}
