import type { HarnessEvent } from '../../../events/HarnessEvent';
import { duration } from '../../../sinks/figures';
import { type Bar, endOf } from './Bar';
import { gistOf } from './textOf';
import { type BarState, stateOfBar } from './View';

/** The kinds of marble, from the least telling to the most. */
export const TONES = ['other', 'text', 'narrative', 'tool', 'custom', 'changes', 'status', 'error'] as const;
export type Tone = (typeof TONES)[number];

export const STATES: Record<BarState, string> = {
  planned: 'Not started',
  running: 'Running',
  complete: 'Complete',
  failed: 'Failed',
  cancelled: 'Cancelled',
  unfinished: 'Unfinished',
};

const SUBJECTS = ['file_path', 'notebook_path', 'command', 'pattern', 'query', 'url', 'path', 'description'];

export function toneOf(event: HarnessEvent): Tone {
  switch (event.topic) {
    case 'agent:narrative':
      return 'narrative';
    case 'agent:text':
    case 'agent:thinking':
      return 'text';
    case 'agent:tool_call':
    case 'agent:tool_progress':
      return 'tool';
    case 'agent:tool_result':
      return event.isError ? 'error' : 'tool';
    case 'agent:changes':
      return 'changes';
    case 'harness:status':
      return 'status';
    case 'harness:error':
    case 'phase:failed':
    case 'task:failed':
      return 'error';
    case 'agent:session_end':
      return event.error ? 'error' : 'other';
    case 'validation:complete':
      return event.passed ? 'other' : 'error';
    default:
      return event.type === event.topic ? 'custom' : 'other';
  }
}

/** An event in a line. */
export function labelOfEvent(event: HarnessEvent): string {
  const { text, message, step, name, command, id, input } = event as unknown as Record<string, unknown>;
  const about = event.topic === 'agent:tool_call' ? `${event.name} ${subjectOf(input)}` : undefined;
  const gist = gistOf(
    about ?? text ?? message ?? step ?? name ?? command ?? (event.type === 'task' ? id : ''),
  );
  return gist ? `${event.topic}: ${gist}` : event.topic;
}

/** A bar in a line. */
export function labelOfBar(bar: Bar, now: number, isRunning: boolean): string {
  const state = bar.kind === 'wait' ? '' : STATES[stateOfBar(bar, isRunning)].toLowerCase();
  return [titleOf(bar), state, isReused(bar) && 'reused', durationOf(bar, now)].filter(Boolean).join(', ');
}

function titleOf({ kind, name }: Bar): string {
  return gistOf(
    kind === 'attempt' || kind === 'wait' ? name : `${kind[0]?.toUpperCase()}${kind.slice(1)} ${name}`,
  );
}

export function durationOf(bar: Bar, now: number): string {
  if (bar.start === undefined) return '';
  const ms = endOf(bar, now) - bar.start;
  return ms < 1000 ? `${Math.round(ms)}ms` : duration(ms);
}

/** What a task or a tool use is about. */
export function descriptionOf({ opening }: Bar): string {
  if (opening?.topic === 'agent:tool_call') return subjectOf(opening.input);
  return opening?.topic === 'task:start' ? gistOf(opening.description ?? '', 1000) : '';
}

export function isReused({ opening }: Bar): boolean {
  return opening?.topic === 'agent:session_start' && opening.reused === true;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
}

function subjectOf(input: unknown): string {
  const fields = Object(input) as Record<string, unknown>;
  return gistOf(SUBJECTS.map((key) => fields[key]).find((value) => typeof value === 'string') ?? '');
}
