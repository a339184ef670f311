import type { Attributes } from '@opentelemetry/api';
import { stringify } from 'safe-stable-stringify';
import type { HarnessEvent } from '../../events/HarnessEvent';

/** A collector refuses an oversized request whole, with every other span in it. */
const MAX_LENGTH = 16_384;

/** The text in an event that `captureContent` asks for. */
export function contentOf(event: HarnessEvent): Attributes | undefined {
  switch (event.topic) {
    case 'task:start':
      return { 'openharness.task.description': clip(event.description) };
    case 'validation:start':
      return { 'openharness.check.command': clip(event.command) };
    case 'validation:complete':
      return { 'openharness.check.output': clip(event.output) };
    case 'agent:session_start':
      return {
        'gen_ai.system_instructions': event.systemPrompt && JSON.stringify(partsOf(event.systemPrompt)),
        'gen_ai.input.messages': JSON.stringify([{ role: 'user', parts: partsOf(event.prompt) }]),
      };
    case 'agent:session_end': {
      if (event.error) return undefined;
      const message = { role: 'assistant', parts: partsOf(event.output), finish_reason: 'stop' };
      return { 'gen_ai.output.messages': JSON.stringify([message]) };
    }
    case 'agent:tool_call':
      return { 'gen_ai.tool.call.arguments': argumentsOf(event.input) };
    case 'agent:tool_result':
      return { 'gen_ai.tool.call.result': clip(event.output) };
    case 'agent:narrative':
      return { 'openharness.message': clip(event.text) };
    case 'harness:status':
      return { 'openharness.message': clip(event.message) };
    default:
      return undefined;
  }
}

/** Cuts out the middle of a long text: a prompt matters at its start, a check's output at its end. */
export function clip(text: string | undefined): string | undefined {
  if (typeof text !== 'string' || text.length <= MAX_LENGTH) return text;
  const head = text.slice(0, MAX_LENGTH / 2).replace(/[\ud800-\udbff]$/, '');
  const tail = text.slice(1 - MAX_LENGTH / 2).replace(/^[\udc00-\udfff]/, '');
  return `${head}…${tail}`;
}

function partsOf(text: string): object[] {
  return [{ type: 'text', content: clip(text) }];
}

function argumentsOf(input: unknown): string | undefined {
  try {
    const json = stringify(input);
    // Cut short, it is JSON only as a string.
    return json && json.length > MAX_LENGTH ? JSON.stringify(clip(json)) : json;
  } catch {
    // A getter or a toJSON threw. The rest of the trace is still worth having.
    return undefined;
  }
}
