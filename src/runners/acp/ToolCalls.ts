import { filter, firstValueFrom, race, Subject, timer } from 'rxjs';
import type { RunnerEvent } from '../../events/RunnerEvent';
import { status } from '../../scope/publish';
import type { RawDenial } from '../decoders/Decoder';
import { asMessage, asMessages, asText, contentText, type Message } from '../decoders/Message';
import type { AgentRequest } from '../Runner';
import type { Dialect } from './AcpProgram';
import { findDenial } from './findDenial';
import { type ToolUse, toToolUse } from './ToolUse';

/** How many tool calls, and how many denials, are remembered. */
const MAX_KEPT = 1000;
const START_WAIT_MS = 5000;

interface ToolCall {
  /** All that the program has said of it. */
  fields: Message;
  stage: 'pending' | 'shown' | 'ended';
  answer?: 'allowed' | 'denied';
}

/** Follows the tool calls of a turn, each of which the program describes in several updates. */
export class ToolCalls {
  readonly denied = new Map<string, RawDenial>();
  private readonly calls = new Map<string, ToolCall>();
  private readonly shown$ = new Subject<ToolCall>();
  /** The tools of which the user has been warned. */
  private readonly warned = new Set<string>();

  constructor(
    private readonly dialect: Dialect,
    private readonly request: AgentRequest,
  ) {}

  get hasUnfinished(): boolean {
    return [...this.calls.values()].some(({ stage }) => stage !== 'ended');
  }

  /** A pending call is not shown, since it may still lack its input. */
  onUpdate(update: Message): RunnerEvent[] {
    const id = asText(update.toolCallId);
    // Some models use an id again.
    if (update.sessionUpdate === 'tool_call' && this.calls.get(id)?.stage === 'ended') this.calls.delete(id);
    const call = this.find(id);
    if (call.stage === 'ended') return [];
    call.fields = this.merge(call.fields, update);

    const { status: state = 'pending' } = call.fields;
    if (state === 'completed' || state === 'failed') return [...this.show(id, call), this.end(id, call)];
    if (call.stage === 'pending') return state === 'pending' ? [] : this.show(id, call);
    // Each update holds all the output so far.
    const text = outputOf(update).trimEnd().split('\n').at(-1);
    return text ? [{ kind: 'tool_progress', id, text }] : [];
  }

  /** A request for permission shows its call, unless an update will. */
  onRequest(toolCall: Message): RunnerEvent[] {
    const id = asText(toolCall.toolCallId);
    if (!this.dialect.reportsStartWhenAsking && this.calls.get(id)?.stage === 'ended') this.calls.delete(id);
    const call = this.find(id);
    if (call.stage !== 'pending' || this.dialect.reportsStartWhenAsking) return [];
    call.fields = this.merge(call.fields, toolCall);
    return this.show(id, call);
  }

  /**
   * Decides a request for permission. What the request leaves out comes from the call's updates.
   * There is nothing to decide about a call that has ended.
   */
  async decide(toolCall: Message, canAllow: boolean): Promise<{ allowed?: ToolUse; denial?: RawDenial }> {
    const id = asText(toolCall.toolCallId);
    const call = this.find(id);
    if (call.stage === 'pending' && this.dialect.reportsStartWhenAsking)
      await firstValueFrom(race(this.shown$.pipe(filter((shown) => shown === call)), timer(START_WAIT_MS)));
    if (call.stage === 'ended') return {};

    const asked = toToolUse(this.merge(call.fields, toolCall));
    const use = asked.paths.length > 0 ? asked : { ...asked, paths: toToolUse(call.fields).paths };
    const denial: RawDenial | undefined =
      findDenial(use, this.request) ?? (canAllow ? undefined : { tool: use.tool, cause: 'always' });
    call.answer = denial ? 'denied' : 'allowed';
    this.record(id, denial);
    return denial ? { denial } : { allowed: use };
  }

  private find(id: string): ToolCall {
    const call = this.calls.get(id) ?? { fields: {}, stage: 'pending' };
    const [oldest = ''] = this.calls.set(id, call).keys();
    if (this.calls.size > MAX_KEPT) this.calls.delete(oldest);
    return call;
  }

  /** In an update, `null` leaves a field as it was. */
  private merge(fields: Message, update: Message): Message {
    const given = Object.entries(update).filter(([, value]) => value !== null && value !== undefined);
    const merged = { ...fields, ...Object.fromEntries(given) };
    return this.dialect.normalize?.(merged) ?? merged;
  }

  /** The input gains a field by which the terminal and the timeline name a tool call. */
  private show(id: string, call: ToolCall): RunnerEvent[] {
    if (call.stage !== 'pending') return [];
    call.stage = 'shown';
    this.shown$.next(call);
    const { title, rawInput } = call.fields;
    const { tool, paths, command } = toToolUse(call.fields);
    const subject = command
      ? { command }
      : paths[0]
        ? { path: paths[0] }
        : title
          ? { description: title }
          : {};
    return [{ kind: 'tool_call', id, name: tool, input: { ...subject, ...asMessage(rawInput) } }];
  }

  private end(id: string, call: ToolCall): RunnerEvent {
    const { fields, answer } = call;
    Object.assign(call, { fields: {}, stage: 'ended' });
    const isError = fields.status === 'failed';
    const denial = answer === 'allowed' ? undefined : findDenial(toToolUse(fields), this.request);
    if (denial && !isError) this.warnOfUse(denial);
    // A program that was launched for this call refuses some things without asking.
    else if (!answer && this.dialect.launch && (denial?.path ?? denial?.command)) this.record(id, denial);
    return { kind: 'tool_result', id, output: outputOf(fields), isError };
  }

  private record(id: string, denial: RawDenial | undefined): void {
    if (denial && this.denied.size < MAX_KEPT) this.denied.set(id, denial);
  }

  /** The protocol lets a program act without asking, and then only its own report shows it. */
  private warnOfUse({ tool, path, command = path }: RawDenial): void {
    if (this.warned.has(tool) || !['Read', 'Edit', 'Bash'].includes(tool)) return;
    // Programs read their own files outside the project.
    if (tool === 'Read' && this.request.access !== 'none') return;
    this.warned.add(tool);
    const use = command ? `${tool} (${command.slice(0, 200)})` : tool;
    const message = `${this.dialect.name} used ${use}, which the ${this.request.agent} was not allowed. Set the program to ask before it acts.`;
    status(message, { importance: 'critical' });
  }
}

function outputOf({ content, rawOutput }: Message): string {
  const parts = asMessages(content);
  const changed = parts.flatMap(({ path }) => (path ? `Changed ${asText(path)}` : []));
  return contentText(parts.map((part) => part.content)) || asText(rawOutput) || changed.join('\n');
}
