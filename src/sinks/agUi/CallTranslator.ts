import { EventType } from '@ag-ui/core';
import { codeOf } from '../../events/HarnessError';
import type { AgentEvent } from '../../events/HarnessEvent';
import { toJson } from './toJson';
import type { AgUiEvent } from './types';

/** Translates one agent call, which is a subagent in the protocol. Ids come from `seq`, since a runner's own may repeat. */
export class CallTranslator {
  private readonly subagentRunId: string;
  /** The protocol's id for each tool call that has no result yet, by the runner's id. */
  private readonly tools = new Map<string, string>();
  /** The message that deltas are writing. */
  private streamed?: { messageId: string; text: string };
  private lastText = '';

  /** `first` is the call's start, except for a subscriber that joined late. */
  constructor(private readonly first: AgentEvent) {
    this.subagentRunId = `${first.metadata.runId}-call-${first.metadata.spanId}`;
  }

  start(): AgUiEvent {
    const { subagentRunId, first } = this;
    const { phase, taskId } = first.metadata;
    return {
      type: EventType.SUBAGENT_STARTED,
      subagentRunId,
      name: first.agent,
      metadata: { phase, taskId },
    };
  }

  translate(event: AgentEvent): AgUiEvent[] {
    const { subagentRunId } = this;
    return this.toEvents(event, `${event.metadata.runId}-${event.seq}`).map((each) => ({
      ...each,
      subagentRunId,
    }));
  }

  private toEvents(event: AgentEvent, id: string): AgUiEvent[] {
    switch (event.kind) {
      case 'thinking':
        return event.text ? toReasoning(id, event.text) : [];
      case 'text_delta':
        // A late subscriber may have missed the first pieces, so it waits for the whole text.
        return this.first.kind === 'session_start' && event.text ? this.addDelta(id, event.text) : [];
      case 'text':
        return this.addText(id, event.text);
      case 'tool_call': {
        // A call that waits out a limit starts again, and may use an id anew.
        const abandoned = this.endTool(event.id);
        this.tools.set(event.id, id);
        return [
          ...abandoned,
          { type: EventType.TOOL_CALL_START, toolCallId: id, toolCallName: event.name },
          {
            type: EventType.TOOL_CALL_ARGS,
            toolCallId: id,
            delta: JSON.stringify(toJson(event.input) ?? {}),
          },
          { type: EventType.TOOL_CALL_END, toolCallId: id },
        ];
      }
      case 'tool_result':
        return this.endTool(event.id, event.output, event.isError);
      case 'session_end':
        return this.end(id, event);
      default:
        return [];
    }
  }

  private addDelta(messageId: string, delta: string): AgUiEvent[] {
    const opening = this.streamed ? [] : [this.startMessage(messageId)];
    this.streamed ??= { messageId, text: '' };
    this.streamed.text += delta;
    return [...opening, { type: EventType.TEXT_MESSAGE_CONTENT, messageId: this.streamed.messageId, delta }];
  }

  /** A whole text ends the message that its deltas began. Any other is a message of its own. */
  private addText(messageId: string, text: string): AgUiEvent[] {
    if (!text.trim()) return [];
    this.lastText = text;
    const sent = this.streamed?.text;
    if (sent !== undefined && text.startsWith(sent)) {
      const rest = text.slice(sent.length);
      return [...(rest ? this.addDelta(messageId, rest) : []), ...this.endStreamed()];
    }
    if (sent?.includes(text.trim())) return this.endStreamed();
    return [
      this.startMessage(messageId),
      { type: EventType.TEXT_MESSAGE_CONTENT, messageId, delta: text },
      { type: EventType.TEXT_MESSAGE_END, messageId },
    ];
  }

  private startMessage(messageId: string): AgUiEvent {
    return { type: EventType.TEXT_MESSAGE_START, messageId, role: 'assistant', name: this.first.agent };
  }

  private endStreamed(): AgUiEvent[] {
    const { streamed } = this;
    this.streamed = undefined;
    return streamed ? [{ type: EventType.TEXT_MESSAGE_END, messageId: streamed.messageId }] : [];
  }

  /** Every tool call gets a result. A client takes one that has none as its own to carry out. */
  private endTool(id: string, content = 'The tool gave no result.', isError = true): AgUiEvent[] {
    const toolCallId = this.tools.get(id);
    if (toolCallId === undefined) return [];
    this.tools.delete(id);
    const messageId = `${toolCallId}-result`;
    return [{ type: EventType.TOOL_CALL_RESULT, messageId, toolCallId, content, metadata: { isError } }];
  }

  private end(id: string, { output, error }: Extract<AgentEvent, { kind: 'session_end' }>): AgUiEvent[] {
    const { subagentRunId, lastText } = this;
    // A runner need not give its reply as text first.
    const isSaid = lastText !== '' && output.trimEnd().endsWith(lastText.trim());
    return [
      ...[...this.tools.keys()].flatMap((tool) => this.endTool(tool)),
      ...(isSaid ? [] : this.addText(id, output)),
      ...this.endStreamed(),
      error
        ? { type: EventType.SUBAGENT_ERROR, subagentRunId, message: error.message, code: codeOf(error) }
        : { type: EventType.SUBAGENT_FINISHED, subagentRunId },
    ];
  }
}

function toReasoning(messageId: string, delta: string): AgUiEvent[] {
  return [
    { type: EventType.REASONING_START, messageId },
    { type: EventType.REASONING_MESSAGE_START, messageId, role: 'reasoning' },
    { type: EventType.REASONING_MESSAGE_CONTENT, messageId, delta },
    { type: EventType.REASONING_MESSAGE_END, messageId },
    { type: EventType.REASONING_END, messageId },
  ];
}
