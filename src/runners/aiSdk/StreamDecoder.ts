import stringify from 'safe-stable-stringify';
import { toError } from '../../events/HarnessError';
import type { RunnerEvent, SessionEnd } from '../../events/RunnerEvent';
import { type Failure, type Program, toFailure } from '../failures';
import type { StreamPart } from './sdk';

type StepEnd = Extract<StreamPart, { type: 'finish-step' }>;

/** Turns the stream of one `streamText` call into runner events, and tells whether it ended in a whole reply. */
export class StreamDecoder {
  /** The text or reasoning that is being written. */
  private block?: { kind: 'text' | 'thinking'; text: string };
  /** What the model has said in its latest step. */
  private reply = '';
  /** The tool calls of the latest step that are ours to run. The model has not seen their results. */
  private readonly toolCalls = new Map<string, { name: string; hasResult: boolean }>();
  private hasUsedTools = false;
  private stepEnd?: StepEnd;
  /** A tool that needs approval. The SDK ends its loop there. */
  private unapproved?: string;

  constructor(
    private readonly program: Program,
    private readonly deltas = false,
  ) {}

  /** Throws the error that a part holds. */
  decode(part: StreamPart): RunnerEvent[] {
    switch (part.type) {
      case 'start-step':
        [this.reply, this.stepEnd] = ['', undefined];
        this.toolCalls.clear();
        return [];
      case 'text-delta': {
        const { text } = part;
        this.reply += text;
        const ended = this.write('text', text);
        return this.deltas && text ? [...ended, { kind: 'text_delta', text }] : ended;
      }
      case 'reasoning-delta':
        return this.write('thinking', part.text);
      case 'text-end':
      case 'reasoning-end':
        return this.block?.kind === (part.type === 'text-end' ? 'text' : 'thinking') ? this.endBlock() : [];
      case 'tool-call': {
        const { toolCallId: id, toolName: name } = part;
        this.hasUsedTools = true;
        if (!part.providerExecuted) this.toolCalls.set(id, { name, hasResult: false });
        return [...this.endBlock(), { kind: 'tool_call', id, name, input: part.input }];
      }
      case 'tool-result': {
        const text = toText(part.output);
        if (part.preliminary) return [{ kind: 'tool_progress', id: part.toolCallId, text }];
        return [this.endTool(part.toolCallId, text, false)];
      }
      case 'tool-error':
        return [this.endTool(part.toolCallId, toError(part.error).message, true)];
      case 'tool-approval-request':
        this.unapproved = part.toolCall.toolName;
        return [];
      case 'finish-step':
        this.stepEnd = part;
        return this.endBlock();
      case 'error':
        throw part.error;
      default:
        return [];
    }
  }

  /** The reply or the failure, once the stream has ended. */
  conclude(maxSteps: number): SessionEnd | Failure {
    const { finishReason, rawFinishReason } = this.stepEnd ?? {};
    const fail = (problem: string): Failure => toFailure('AGENT_FAILED', this.program, problem);
    if (finishReason === 'length')
      return fail('its reply was cut off. Raise maxOutputTokens, or ask for less.');
    if (finishReason === 'content-filter') return fail('the provider refused the reply. Reword the prompt.');

    // A stream that breaks off has no reason of the provider's. A local server may name one that the SDK does not know.
    const isWhole =
      finishReason === 'stop' ||
      finishReason === 'tool-calls' ||
      (finishReason === 'other' && rawFinishReason);
    if (!isWhole) return toFailure('AGENT_NO_RESULT', this.program, rawFinishReason ?? '');

    if (this.unapproved) {
      const message = `The tool ${this.unapproved} needs approval, which aiSdkRunner() cannot give, so it was not run. Remove its needsApproval, and use askUser() before the call.`;
      return { kind: 'failure', code: 'INVALID_USAGE', message };
    }
    const notRun = [...this.toolCalls.values()].find(({ hasResult }) => !hasResult);
    if (notRun) {
      const message = `The tool ${notRun.name} was called, but gave no result. Give it an execute function.`;
      return { kind: 'failure', code: 'INVALID_USAGE', message };
    }
    if (this.toolCalls.size > 0)
      return fail(`it was still using tools after ${maxSteps} steps. Raise maxSteps, or split the task.`);
    if (!this.reply.trim() && !this.hasUsedTools) return toFailure('AGENT_NO_RESULT', this.program, '');
    return { kind: 'session_end', output: this.reply };
  }

  private write(kind: 'text' | 'thinking', text: string): RunnerEvent[] {
    if (!text) return [];
    const ended = this.block?.kind === kind ? [] : this.endBlock();
    (this.block ??= { kind, text: '' }).text += text;
    return ended;
  }

  private endBlock(): RunnerEvent[] {
    const { block } = this;
    this.block = undefined;
    return block ? [block] : [];
  }

  private endTool(id: string, output: string, isError: boolean): RunnerEvent {
    const call = this.toolCalls.get(id);
    if (call) call.hasResult = true;
    return { kind: 'tool_result', id, output, isError };
  }
}

function toText(output: unknown): string {
  return typeof output === 'string' ? output : (stringify(output) ?? '');
}
