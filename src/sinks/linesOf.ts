import stringify from 'safe-stable-stringify';
import { callKind } from '../events/callKinds';
import type { HarnessEvent } from '../events/HarnessEvent';
import type { Denial } from '../events/RunnerEvent';
import { excerpt, printable } from './printable';
import { RULE } from './summary';

/** What the console says of an event. Each line from within a task is marked with its id. */
export function linesOf(event: HarnessEvent, verbose: boolean): string[] {
  const { taskId } = event.metadata;
  const mark = taskId === undefined ? '' : `[${excerpt(taskId, 60)}] `;
  const title = event.type === 'task' && `${mark}${excerpt(event.description ?? '', 100)}`.trimEnd();
  const unmarked = (line: string): string =>
    mark && line.startsWith(`${taskId} `) ? line.slice(`${taskId} `.length) : line;
  const details = detailsOf(event, verbose).map((line) => `    ${mark}${unmarked(line)}`);

  switch (event.topic) {
    case 'phase:start':
      return [RULE, `  ▶ ${mark}${excerpt(event.name, 100)}`];
    case 'phase:complete':
      return [`  ✓ ${mark}${excerpt(event.name, 100)}`, ...details];
    case 'phase:failed':
      return [`  ✗ ${mark}${excerpt(event.name, 100)}`];
    case 'task:start':
      return [`  ○ ${title}`];
    case 'task:complete':
      return [`  ● ${title}`];
    case 'task:failed':
      return [`  ✗ ${title}`, ...details];
    default:
      return details;
  }
}

function detailsOf(event: HarnessEvent, verbose: boolean): string[] {
  if (event.type === 'agent' && !callKind(event).isStep) return [];
  switch (event.topic) {
    case 'phase:complete':
      return event.data
        ? [excerpt(typeof event.data === 'string' ? event.data : (stringify(event.data) ?? ''), 100)]
        : [];
    case 'task:failed':
      return abridged(event.error?.message ?? '', 12);
    case 'agent:narrative':
      return [`💭 [${excerpt(event.agent, 40)}] ${excerpt(event.text, 400)}`];
    case 'harness:status':
      return [excerpt(event.message, 400)];
    case 'validation:complete':
      return event.cancelled ? [] : [`${event.passed ? '✓' : '✗'} $ ${excerpt(event.command, 100)}`];
    case 'agent:session_end':
      return (event.denials ?? event.deniedTools?.map(unexplained) ?? []).map(({ tool, target, advice }) => {
        const what = `${excerpt(tool, 100)}${target ? ` (${excerpt(target, 100)})` : ''}`;
        return `The ${event.agent} was denied ${what}. ${excerpt(advice, 1000)}`;
      });
    case 'agent:text':
      return verbose ? abridged(event.text, 100).map((line) => `[${event.agent}] ${line}`) : [];
    case 'agent:tool_call':
      return verbose
        ? [`[${event.agent}] ${excerpt(`${event.name} ${stringify(event.input) ?? ''}`, 200)}`]
        : [];
    case 'agent:tool_result':
      return verbose && event.isError ? [`[${event.agent}] ✗ ${excerpt(event.output, 200)}`] : [];
    default:
      return [];
  }
}

/** For a runner or a recording that names only the tool. To allow a file tool would open the whole disk. */
function unexplained(tool: string): Denial {
  const advice = /^(Read|Glob|Grep|Write|\w*Edit)$/.test(tool)
    ? 'If that was outside the project, allow the folder with --add-dir.'
    : `Allow it, for an agent that may edit, with --allowed-tools ${tool} or --allow-all.`;
  return { tool, advice };
}

/** The first line of a long text and its last ones, which is where a failed command says why. */
function abridged(text: string, most: number): string[] {
  const ends = text.length > 40_000 ? `${text.slice(0, 2000)}…\n${text.slice(-38_000)}` : text;
  const lines = printable(ends)
    .split('\n')
    .filter((line) => line.trim());
  return lines.length > most ? [...lines.slice(0, 1), '…', ...lines.slice(2 - most)] : lines;
}
