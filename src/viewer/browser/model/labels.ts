import type { HarnessEvent } from '../../../events/HarnessEvent';
import { formatDuration, formatNumber } from '../../../sinks/figures';
import { type Bar, type BarState, barState, endTime } from './Bar';

// eslint-disable-next-line no-control-regex
const ESCAPE_CODES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))/g;

/** Any value as readable text, without the colour codes that checks print. */
export function toText(value: unknown): string {
  return typeof value === 'string' ? value.replace(ESCAPE_CODES, '') : (JSON.stringify(value, null, 2) ?? '');
}

/** The start of a value's text, on one line. */
export function toLine(value: unknown, length = 200): string {
  const text = toText(typeof value === 'string' ? value.slice(0, length * 8) : value);
  const line = text.replace(/\s+/g, ' ').trim();
  return line.length > length ? `${line.slice(0, length - 1)}…` : line;
}

export const BAR_STATE_LABELS: Record<BarState, string> = {
  planned: 'Not started',
  running: 'Running',
  complete: 'Complete',
  failed: 'Failed',
  cancelled: 'Cancelled',
  unfinished: 'Unfinished',
};

/** The input fields that say what a tool use is about, best first. */
const SUBJECTS = ['file_path', 'notebook_path', 'command', 'pattern', 'query', 'url', 'path', 'description'];

/** An event's tooltip and accessible name. */
export function eventLabel(event: HarnessEvent): string {
  const { text, message, step, name, command, id, input, kind } = event as unknown as Record<string, unknown>;
  const fallback = event.type === 'task' ? id : event.topic === 'harness:command' ? kind : '';
  const summary = text ?? message ?? step ?? name ?? command ?? fallback;
  const detail = toLine(event.topic === 'agent:tool_call' ? `${event.name} ${toolSubject(input)}` : summary);
  return detail ? `${event.topic}: ${detail}` : event.topic;
}

/** A bar's tooltip and accessible name. */
export function barLabel(bar: Bar, now: number, isRunning: boolean): string {
  const { kind, name } = bar;
  const state = kind === 'wait' ? '' : BAR_STATE_LABELS[barState(bar, isRunning)].toLowerCase();
  const isSelfNamed = kind === 'attempt' || kind === 'wait';
  const title = toLine(isSelfNamed ? name : `${kind[0]?.toUpperCase()}${kind.slice(1)} ${name}`);
  return [title, state, bar.isReused && 'reused', barDuration(bar, now)].filter(Boolean).join(', ');
}

export function barDuration(bar: Bar, now: number): string {
  if (bar.start === undefined) return '';
  const ms = endTime(bar, now) - bar.start;
  return ms < 1000 ? `${Math.round(ms)}ms` : formatDuration(ms);
}

/** What a task or a tool use is about. */
export function describeBar({ opening }: Bar): string {
  if (opening?.topic === 'agent:tool_call') return toolSubject(opening.input);
  return opening?.topic === 'task:start' ? toLine(opening.description ?? '', 1000) : '';
}

export function pluralize(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;
}

function toolSubject(input: unknown): string {
  const fields = Object(input) as Record<string, unknown>;
  return toLine(SUBJECTS.map((key) => fields[key]).find((value) => typeof value === 'string') ?? '');
}
