import { configure } from 'safe-stable-stringify';
import { describeError, isError, keepErrorsInJson, keepsErrorsInJson } from '../events/errorsInJson';
import { type ErrorCode, HarnessError } from '../events/HarnessError';
import type { HarnessEvent } from '../events/HarnessEvent';

export const FORMAT = 'openharness-recording';
export const VERSION = 1;
export const HEADER = `${JSON.stringify({ format: FORMAT, version: VERSION })}\n`;

/** The text fields on which replay depends. */
const REQUIRED = new Map([
  ['agent:session_start', ['kind', 'agent', 'callId', 'prompt', 'cwd']],
  ['agent:changes', ['kind', 'patch']],
  ['agent:session_end', ['kind', 'output']],
  ['harness:memo', ['callId']],
  ['harness:question', ['id', 'callId', 'text']],
  ['harness:answer', ['id', 'callId', 'text']],
  ['validation:start', ['callId']],
  ['validation:complete', ['callId', 'command']],
  ['agent:narrative', ['agent', 'text']],
]);

const stringify = configure({ deterministic: false, maximumDepth: 100 });

/** An event as one line of JSON, whatever its data holds. */
export function serializeEvent(event: HarnessEvent): string {
  try {
    // The copy has no toJSON, whose work the replacer does.
    return `${stringify({ ...event }, replacer)}\n`;
  } catch {
    // A getter or a toJSON threw. The fields that are plain values still tell what happened.
    const { timestamp, metadata } = event;
    const plain = Object.entries(event).filter(([, value]) => typeof value !== 'object');
    return `${stringify({ ...Object.fromEntries(plain), timestamp, metadata }, replacer)}\n`;
  }
}

/** The event on a line, with its dates and its error restored, or `undefined` if it holds none. */
export function parseEvent(line: string): HarnessEvent | undefined {
  let event: Record<string, unknown>;
  try {
    event = Object(JSON.parse(line)) as Record<string, unknown>;
  } catch {
    return undefined;
  }
  const { type, topic, timestamp, metadata } = event;
  if (typeof type !== 'string' || typeof topic !== 'string' || typeof timestamp !== 'string' || !metadata)
    return undefined;
  // An event from `emit` has its name as both type and topic, and an older one may have a name that is built in now.
  if (type !== topic && REQUIRED.get(topic)?.some((field) => typeof event[field] !== 'string'))
    return undefined;

  event.timestamp = new Date(timestamp);
  if (type === 'harness' && typeof event.until === 'string') event.until = new Date(event.until);
  if (topic === 'harness:error') event.cause = restoreError(event.cause);
  if (event.error && (['phase', 'task', 'agent'].includes(type) || topic === 'harness:answer'))
    event.error = restoreError(event.error);
  if (isError(event.error) || isError(event.cause)) keepErrorsInJson(event);
  return event as unknown as HarnessEvent;
}

function replacer(this: Record<string, unknown>, key: string, value: unknown): unknown {
  if (typeof value === 'bigint') return String(value);
  // `value` has been through any toJSON, and the toJSON of an HTTP error gives the request's headers.
  const original = this[key];
  if (isError(original)) return describeError(original);
  return keepsErrorsInJson(original) ? original : value;
}

function restoreError(stored: unknown): Error {
  const { name = 'Error', message = '', code, until, usage } = Object(stored) as Partial<HarnessError>;
  return name === 'HarnessError'
    ? new HarnessError(code as ErrorCode, message, {
        ...(until && { until: new Date(until) }),
        ...(usage && { usage }),
      })
    : Object.assign(new Error(message), { name }, code && { code });
}
