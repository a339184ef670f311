// What every trace shows: names, ids and figures. Free text belongs in content.ts, which is opt-in.
import type { Attributes } from '@opentelemetry/api';
import { codeOf } from '../../events/HarnessError';
import type { HarnessEvent } from '../../events/HarnessEvent';
import type { SessionEnd } from '../../events/RunnerEvent';
import type { Span } from '../../operators/spans';

/** The name and attributes of a span, or of a span event. */
export interface SpanData {
  name: string;
  attributes: Attributes;
}

/** The run's span, from the first event seen. A sink that was attached late has missed the run's name. */
export function toRunSpan(first: HarnessEvent): SpanData {
  const name = first.topic === 'harness:start' ? first.name : undefined;
  return operation('invoke_workflow', name, {
    'gen_ai.workflow.name': name,
    'openharness.run.id': first.metadata.runId,
  });
}

/** The span that an event starts, if any. */
export function toSpan(event: HarnessEvent): SpanData | undefined {
  switch (event.topic) {
    case 'phase:start':
      return { name: `phase ${event.name}`, attributes: scopeIds(event) };
    case 'task:start':
      return { name: `task ${event.id}`, attributes: scopeIds(event) };
    case 'validation:start':
      return { name: 'check', attributes: { ...scopeIds(event), 'openharness.call.id': event.callId } };
    case 'agent:session_start':
      return operation('invoke_agent', event.agent, {
        ...scopeIds(event),
        'gen_ai.agent.name': event.agent,
        'gen_ai.request.model': event.model,
        'gen_ai.conversation.id': event.metadata.sessionId,
        'openharness.call.id': event.callId,
        'openharness.call.access': event.access,
      });
    case 'agent:tool_call':
      return operation('execute_tool', event.name, {
        ...scopeIds(event),
        'gen_ai.agent.name': event.agent,
        'gen_ai.tool.name': event.name,
        'gen_ai.tool.call.id': event.id,
      });
    default:
      return undefined;
  }
}

/** The span event that an event becomes, if any. */
export function toSpanEvent(event: HarnessEvent): SpanData | undefined {
  if (event.topic === 'agent:narrative')
    return { name: 'openharness.narrative', attributes: { 'gen_ai.agent.name': event.agent } };
  if (event.topic !== 'harness:status') return undefined;

  const { attempt, until, timestamp, metadata } = event;
  const attributes: Attributes = {};
  const wait = until ? Number(until) - Number(timestamp) : NaN;
  if (Number.isFinite(wait)) attributes['openharness.wait.duration_ms'] = Math.max(0, wait);
  if (typeof attempt === 'number') attributes['openharness.attempt'] = attempt;
  if (metadata.importance) attributes['openharness.importance'] = metadata.importance;
  const kind = Number.isFinite(wait) ? 'wait' : typeof attempt === 'number' ? 'attempt' : 'status';
  return { name: `openharness.${kind}`, attributes };
}

export function usageAttributes({ usage }: SessionEnd): Attributes {
  return {
    'gen_ai.usage.input_tokens': usage?.inputTokens,
    'gen_ai.usage.output_tokens': usage?.outputTokens,
    'openharness.usage.cost_usd': usage?.costUsd,
  };
}

/** A word for the kind of failure. A longer code or name is skipped, since it could leak content. */
export function errorType({ outcome, kind, error }: Partial<Span>): string {
  if (outcome === 'unfinished') return 'UNFINISHED';
  if (kind === 'tool') return 'TOOL_FAILED';
  if (kind === 'check') return 'CHECK_FAILED';
  return [codeOf(error), error?.name].find((word) => word && /^[\w.-]{1,64}$/.test(word)) ?? '_OTHER';
}

function operation(name: string, target: string | undefined, attributes: Attributes): SpanData {
  return {
    name: target ? `${name} ${target}` : name,
    attributes: { 'gen_ai.operation.name': name, ...attributes },
  };
}

function scopeIds({ metadata }: HarnessEvent): Attributes {
  return {
    'openharness.run.id': metadata.runId,
    'openharness.phase.name': metadata.phase,
    'openharness.task.id': metadata.taskId,
  };
}
