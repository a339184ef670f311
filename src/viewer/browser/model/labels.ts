import type { Command, HarnessEvent } from '../../../events/HarnessEvent';
import { formatDuration, formatNumber } from '../../../sinks/figures';
import { type Bar, type BarState, barState, timeTaken } from './Bar';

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
  rejected: 'Rejected',
  skipped: 'Skipped',
  waiting: 'Waiting',
  stopped: 'Stopped',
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
  const marks = [bar.isReused && 'reused', bar.isThrownAway && 'thrown away'];
  return [title, bar.document?.name, state, ...marks, barDuration(bar, now)].filter(Boolean).join(', ');
}

export function barDuration(bar: Bar, now: number): string {
  const ms = timeTaken(bar, now);
  if (ms === undefined) return '';
  return ms < 1000 ? `${Math.round(ms)}ms` : formatDuration(ms);
}

/** What a task, a tool use or an author's call is about. */
export function describeBar({ opening, document, task }: Bar): string {
  if (document) return document.name;
  if (opening?.topic === 'agent:tool_call') return toolSubject(opening.input);
  return toLine(task?.title ?? (opening?.topic === 'task:start' ? (opening.description ?? '') : ''), 1000);
}

/** The tasks that a task depends on, as in `after T1, T2`. */
export function describeDependencies({ task }: Bar): string {
  return task?.dependsOn.length ? toLine(`after ${task.dependsOn.join(', ')}`) : '';
}

/** Why a task has not started. */
export function describeUnstarted(bar: Bar): string {
  const { task } = bar;
  if (task?.state === 'waiting') return task.manual ? 'For a person to do' : 'Waits for a person’s task';
  return toLine(task?.reason ?? BAR_STATE_LABELS[barState(bar, false)]);
}

/** A command that the run has accepted, as a sentence. */
export function describeCommand(command: Command): string {
  switch (command.kind) {
    case 'answer':
      return `Answered: ${toText(command.value)}`;
    case 'steer':
      return `Steered ${command.taskId}: ${command.text}`;
    case 'cancel':
      return `Skipped ${command.taskId}.`;
    default:
      return command.kind === 'pause' ? 'Paused.' : 'Continued.';
  }
}

export function pluralize(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;
}

function toolSubject(input: unknown): string {
  const fields = Object(input) as Record<string, unknown>;
  return toLine(SUBJECTS.map((key) => fields[key]).find((value) => typeof value === 'string') ?? '', 1000);
}
