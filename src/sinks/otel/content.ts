import type { Attributes } from '@opentelemetry/api';
import { stringify } from 'safe-stable-stringify';
import type { HarnessEvent } from '../../events/HarnessEvent';

/** A collector rejects an oversized request, with all the spans in it. */
const MAX_LENGTH = 16_384;

/** The text in an event that `captureContent` asks for. */
export function contentAttributes(event: HarnessEvent): Attributes | undefined {
  switch (event.topic) {
    case 'task:start':
      return { 'openharness.task.description': clipMiddle(event.description) };
    case 'validation:start':
      return { 'openharness.check.command': clipMiddle(event.command) };
    case 'validation:complete':
      return { 'openharness.check.output': clipMiddle(event.output) };
    case 'agent:session_start':
      return {
        'gen_ai.system_instructions': event.systemPrompt && JSON.stringify(toParts(event.systemPrompt)),
        'gen_ai.input.messages': JSON.stringify([{ role: 'user', parts: toParts(event.prompt) }]),
      };
    case 'agent:session_end': {
      if (event.error) return undefined;
      const message = { role: 'assistant', parts: toParts(event.output), finish_reason: 'stop' };
      return { 'gen_ai.output.messages': JSON.stringify([message]) };
    }
    case 'agent:tool_call':
      return { 'gen_ai.tool.call.arguments': formatArguments(event.input) };
    case 'agent:tool_result':
      return { 'gen_ai.tool.call.result': clipMiddle(event.output) };
    case 'agent:narrative':
      return { 'openharness.message': clipMiddle(event.text) };
    case 'harness:status':
      return { 'openharness.message': clipMiddle(event.message) };
    default:
      return undefined;
  }
}

/** Cuts out the middle of a long text: a prompt matters at its start, a check's output at its end. */
export function clipMiddle(text: string | undefined): string | undefined {
  if (typeof text !== 'string' || text.length <= MAX_LENGTH) return text;
  const head = text.slice(0, MAX_LENGTH / 2).replace(/[\ud800-\udbff]$/, '');
  const tail = text.slice(1 - MAX_LENGTH / 2).replace(/^[\udc00-\udfff]/, '');
  return `${head}…${tail}`;
}

function toParts(text: string): object[] {
  return [{ type: 'text', content: clipMiddle(text) }];
}

function formatArguments(input: unknown): string | undefined {
  try {
    const json = stringify(input);
    // Clipped JSON is invalid, so it is sent as a JSON string.
    return json && json.length > MAX_LENGTH ? JSON.stringify(clipMiddle(json)) : json;
  } catch {
    // A getter or a toJSON threw. The rest of the trace is still worth having.
    return undefined;
  }
}
