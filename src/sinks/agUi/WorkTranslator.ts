import { EventType } from '@ag-ui/core';
import { callKind } from '../../events/callKinds';
import type {
  AgentEvent,
  EmittedEvent,
  HarnessEvent,
  PhaseEvent,
  TaskEvent,
} from '../../events/HarnessEvent';
import { CallTranslator } from './CallTranslator';
import { toJson } from './toJson';
import type { AgUiEvent } from './types';

/** Translates what happens inside one run, as if nothing interrupted it. */
export class WorkTranslator {
  /** By span, as are the calls. */
  private readonly stepNames = new Map<string, string>();
  private readonly namesInUse = new Set<string>();
  private readonly calls = new Map<string, CallTranslator>();
  /** The spans and ids of the calls that a resume repeats. The client has their messages from the earlier run. */
  private readonly reused = { spans: new Set<string>(), callIds: new Set<string | undefined>() };

  translate(event: HarnessEvent): AgUiEvent[] {
    return this.toEvents(event).map((each) => ({ ...each, timestamp: +new Date(event.timestamp) }));
  }

  isReused({ metadata }: HarnessEvent): boolean {
    return this.reused.spans.has(metadata.spanId);
  }

  private toEvents(event: HarnessEvent): AgUiEvent[] {
    if (event.topic === 'step') {
      const stepName = this.findFreeName(event.step);
      const metadata = { kind: 'step', input: toJson(event.input), output: toJson(event.output) };
      return [
        { type: EventType.STEP_STARTED, stepName, metadata },
        { type: EventType.STEP_FINISHED, stepName, metadata: { kind: 'step', outcome: 'complete' } },
      ];
    }
    // An event from `emit` has its name as both type and topic.
    if ((event.type as string) === event.topic) {
      const { topic, data } = event as unknown as EmittedEvent;
      return [{ type: EventType.CUSTOM, name: topic, value: toJson(data) ?? null }];
    }
    if (event.type === 'phase' || event.type === 'task') return this.toStep(event);
    if (event.type === 'agent') return this.toCall(event);

    switch (event.topic) {
      case 'agent:narrative':
        if (this.reused.callIds.has(event.callId)) return [];
        return [toActivity(event, 'narration', { agent: event.agent, text: event.text })];
      case 'harness:status':
        return [toActivity(event, 'status', { message: event.message, until: event.until })];
      case 'harness:plan':
        return [toActivity(event, 'plan', { tasks: event.tasks, outline: event.outline })];
      case 'validation:start':
      case 'validation:complete': {
        const { command, status, passed, cancelled, output, reused, metadata } = event;
        const content = { command, status, passed, cancelled, output };
        // The end has the id of the start, and so replaces it.
        return reused ? [] : [toActivity(event, 'check', content, `check-${metadata.spanId}`)];
      }
      default:
        return [];
    }
  }

  private toStep(event: PhaseEvent | TaskEvent): AgUiEvent[] {
    const { spanId, phase, taskId } = event.metadata;
    const metadata = { kind: event.type, phase, taskId };
    if (event.status === 'start') {
      const stepName = this.findFreeName(event.type === 'phase' ? event.name : event.id);
      this.stepNames.set(spanId, stepName);
      this.namesInUse.add(stepName);
      const description = event.type === 'task' ? event.description : undefined;
      return [{ type: EventType.STEP_STARTED, stepName, metadata: { ...metadata, description } }];
    }
    const stepName = this.stepNames.get(spanId);
    if (stepName === undefined) return [];
    this.stepNames.delete(spanId);
    this.namesInUse.delete(stepName);
    const ending = { outcome: event.cancelled ? 'cancelled' : event.status, error: toJson(event.error) };
    return [{ type: EventType.STEP_FINISHED, stepName, metadata: { ...metadata, ...ending } }];
  }

  /** The protocol knows an open step only by its name. */
  private findFreeName(name: string): string {
    let free = String(name);
    for (let count = 2; this.namesInUse.has(free); count++) free = `${name} (${count})`;
    return free;
  }

  private toCall(event: AgentEvent): AgUiEvent[] {
    const { spanId } = event.metadata;
    if (event.kind === 'session_start' && event.reused) {
      this.reused.spans.add(spanId);
      this.reused.callIds.add(event.callId);
    }
    if (!callKind(event).isWork || this.isReused(event)) return [];
    if (event.kind === 'changes') return [toActivity(event, 'changes', { patch: event.patch })];

    const known = this.calls.get(spanId);
    const call = known ?? new CallTranslator(event);
    if (event.kind === 'session_end') this.calls.delete(spanId);
    else this.calls.set(spanId, call);
    return [...(known ? [] : [call.start()]), ...call.translate(event)];
  }
}

function toActivity(
  event: HarnessEvent,
  activityType: string,
  fields: object,
  id = `${event.seq}`,
): AgUiEvent {
  const { runId, phase, taskId } = event.metadata;
  const content = toJson({ ...fields, phase, taskId }) as Record<string, unknown>;
  return { type: EventType.ACTIVITY_SNAPSHOT, messageId: `${runId}-${id}`, activityType, content };
}
