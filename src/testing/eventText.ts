import { inspect } from 'node:util';
import type { HarnessEvent } from '../events/HarnessEvent';

const TELLING = ['id', 'name', 'step', 'agent', 'text', 'message'];

/** A value on one line, with its control characters escaped. */
export function valueText(value: unknown): string {
  return inspect(value, { breakLength: Infinity, compact: true, depth: 4, maxStringLength: 100 });
}

/** The fields that tell an event from its neighbours, written as a marble value that matches it. */
export function eventText(event: HarnessEvent): string {
  const { topic, metadata } = event;
  const { error } = event as { error?: Error };
  const fields = Object.entries(event).filter(([key, value]) => TELLING.includes(key) && value !== undefined);
  return valueText({
    topic,
    ...Object.fromEntries(fields),
    ...(error && { error: { message: error.message } }),
    ...(event.type !== 'task' && metadata.taskId !== undefined && { metadata: { taskId: metadata.taskId } }),
  });
}
