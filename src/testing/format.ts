import { inspect, types } from 'node:util';
import type { HarnessEvent } from '../events/HarnessEvent';

const IDENTIFYING_FIELDS = ['id', 'name', 'step', 'agent', 'text', 'message'];

/** A value on one line, with its control characters escaped. */
export function formatValue(value: unknown): string {
  return inspect(value, { breakLength: Infinity, compact: true, depth: 4, maxStringLength: 100 });
}

/** The fields that identify an event, written as a marble value that matches it. */
export function formatEvent(event: HarnessEvent): string {
  const { topic, metadata } = event;
  const { error } = event as { error?: Error };
  const fields = Object.entries(event).filter(
    ([key, value]) => IDENTIFYING_FIELDS.includes(key) && value !== undefined,
  );
  return formatValue({
    topic,
    ...(event.topic === 'harness:command' && {
      kind: event.kind,
      ...('taskId' in event && { taskId: event.taskId }),
    }),
    ...Object.fromEntries(fields),
    ...(error && { error: { message: error.message } }),
    ...(event.type !== 'task' && metadata.taskId !== undefined && { metadata: { taskId: metadata.taskId } }),
  });
}

/** Whether a value that a pipeline emits is still an event. */
export function isEvent(value: unknown): value is HarnessEvent {
  const { topic, seq, metadata } = Object(value) as Partial<HarnessEvent>;
  return typeof topic === 'string' && typeof seq === 'number' && metadata?.runId !== undefined;
}

/** Any value, written as a marble value that matches it. Events and errors are cut down to what identifies them. */
export function formatEmitted(value: unknown): string {
  if (isEvent(value)) return formatEvent(value);
  if (types.isNativeError(value)) return formatValue({ name: value.name, message: value.message });
  if (Array.isArray(value) && value.some(isEvent)) return `[ ${value.map(formatEmitted).join(', ')} ]`;
  return formatValue(value);
}

const UNITS = [
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
  ['ms', 1],
] as const;

/** Formats milliseconds exactly: `1h 30s 1ms`. */
export function formatTime(ms: number): string {
  const parts = UNITS.map(([unit, size], index) => {
    const count = Math.floor((ms % (UNITS[index - 1]?.[1] ?? Infinity)) / size);
    return count > 0 ? `${count}${unit}` : '';
  });
  return parts.filter(Boolean).join(' ') || '0ms';
}
