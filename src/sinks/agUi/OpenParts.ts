import {
  EventType,
  type StepStartedEvent,
  type SubagentStartedEvent,
  type TextMessageStartEvent,
} from '@ag-ui/core';
import type { AgUiEvent } from './types';

type Start = StepStartedEvent | SubagentStartedEvent | TextMessageStartEvent;

/** The steps, subagents and messages that are open. The protocol lets none of them outlast a run. */
export class OpenParts {
  private readonly open = new Map<string, Start>();

  track(events: readonly AgUiEvent[]): void {
    for (const event of events) {
      if (event.type === EventType.STEP_STARTED) this.open.set(`step ${event.stepName}`, event);
      if (event.type === EventType.STEP_FINISHED) this.open.delete(`step ${event.stepName}`);
      if (event.type === EventType.TEXT_MESSAGE_START) this.open.set(`text ${event.messageId}`, event);
      if (event.type === EventType.TEXT_MESSAGE_END) this.open.delete(`text ${event.messageId}`);
      if (event.type === EventType.SUBAGENT_STARTED) this.open.set(`call ${event.subagentRunId}`, event);
      if (event.type === EventType.SUBAGENT_FINISHED || event.type === EventType.SUBAGENT_ERROR)
        this.open.delete(`call ${event.subagentRunId}`);
    }
  }

  /** The events that open them again, outermost first. */
  starts(): AgUiEvent[] {
    return [...this.open.values()];
  }

  /** The events that close them, innermost first. */
  ends(isSuspended: boolean): AgUiEvent[] {
    return [...this.open.values()].reverse().map((start) => toEnd(start, isSuspended));
  }
}

function toEnd(start: Start, isSuspended: boolean): AgUiEvent {
  if (start.type === EventType.STEP_STARTED) {
    const metadata = { ...start.metadata, outcome: isSuspended ? 'suspended' : 'unfinished' };
    return { type: EventType.STEP_FINISHED, stepName: start.stepName, metadata };
  }
  if (start.type === EventType.TEXT_MESSAGE_START)
    return {
      type: EventType.TEXT_MESSAGE_END,
      messageId: start.messageId,
      subagentRunId: start.subagentRunId,
    };
  const { subagentRunId } = start;
  return isSuspended
    ? { type: EventType.SUBAGENT_FINISHED, subagentRunId, outcome: { type: 'suspended' } }
    : { type: EventType.SUBAGENT_ERROR, subagentRunId, message: 'The call did not end.', code: 'UNFINISHED' };
}
