import stringify from 'safe-stable-stringify';
import { callKind } from '../events/callKinds';
import type { AnswerEvent, Command, HarnessEvent } from '../events/HarnessEvent';
import type { Denial } from '../events/RunnerEvent';
import { excerpt, printable } from './printable';
import { RULE } from './summary';
import { whyStopped } from './whyStopped';

/** The console's lines for an event. Inside a task, each line is prefixed with the task's id. */
export function consoleLines(event: HarnessEvent, verbose: boolean): string[] {
  const { taskId } = event.metadata;
  const prefix = taskId === undefined ? '' : `[${excerpt(taskId, 60)}] `;
  const title = event.type === 'task' && `${prefix}${excerpt(event.description ?? '', 100)}`.trimEnd();
  const stripTaskId = (line: string): string =>
    prefix && line.startsWith(`${taskId} `) ? line.slice(`${taskId} `.length) : line;
  const details = formatDetails(event, verbose).map((line) => `    ${prefix}${stripTaskId(line)}`);

  switch (event.topic) {
    case 'phase:start':
      return [RULE, `  ▶ ${prefix}${excerpt(event.name, 100)}`];
    case 'phase:complete':
      return [`  ✓ ${prefix}${excerpt(event.name, 100)}`, ...details];
    case 'phase:failed':
      return [`  ${whyStopped(event) ? '–' : '✗'} ${prefix}${excerpt(event.name, 100)}`];
    case 'task:start':
      return [`  ○ ${title}`];
    case 'task:complete':
      return [`  ● ${title}`];
    case 'task:failed':
      return whyStopped(event) ? [`  – ${title} (${whyStopped(event)})`] : [`  ✗ ${title}`, ...details];
    default:
      return details;
  }
}

function formatDetails(event: HarnessEvent, verbose: boolean): string[] {
  if (event.type === 'agent' && !callKind(event).isWork) return [];
  switch (event.topic) {
    case 'phase:complete':
      if (!event.data) return [];
      return [excerpt(toText(event.data), 100)];
    case 'task:failed':
      return abridge(event.error?.message ?? '', 12);
    case 'agent:narrative':
      return [`💭 [${excerpt(event.agent, 40)}] ${excerpt(event.text, 400)}`];
    case 'harness:status':
      return [excerpt(event.message, 400)];
    case 'harness:question':
      return [
        `? ${excerpt(event.id, 60)}: ${excerpt(event.text, 400)}`,
        ...abridge(toText(event.details, 2), 12).map(
          (line) => `  ${/^ {0,20}/.exec(line)?.[0]}${excerpt(line, 200)}`,
        ),
      ];
    case 'harness:answer':
      return event.cancelled ? [] : [`→ ${excerpt(event.id, 60)}: ${formatAnswer(event)}`];
    case 'harness:command':
      // An answer is shown as its question ends.
      return event.kind === 'answer' ? [] : [`» ${formatCommand(event)}`];
    case 'validation:complete':
      return event.cancelled ? [] : [`${event.passed ? '✓' : '✗'} $ ${excerpt(event.command, 100)}`];
    case 'agent:session_end':
      return (event.denials ?? event.deniedTools?.map(toDenial) ?? []).map(({ tool, target, advice }) => {
        const what = `${excerpt(tool, 100)}${target ? ` (${excerpt(target, 100)})` : ''}`;
        return `The ${event.agent} was denied ${what}. ${excerpt(advice, 1000)}`;
      });
    case 'agent:text':
      return verbose ? abridge(event.text, 100).map((line) => `[${event.agent}] ${line}`) : [];
    case 'agent:tool_call':
      if (!verbose) return [];
      return [`[${event.agent}] ${excerpt(`${event.name} ${stringify(event.input) ?? ''}`, 200)}`];
    case 'agent:tool_result':
      return verbose && event.isError ? [`[${event.agent}] ✗ ${excerpt(event.output, 200)}`] : [];
    default:
      return [];
  }
}

function formatAnswer({ value, timedOut, error }: AnswerEvent): string {
  if (error) return excerpt(error.message, 400);
  return `${excerpt(toText(value), 400)}${timedOut ? ' (the default, as nobody answered in time)' : ''}`;
}

function formatCommand(command: Command): string {
  const target = 'taskId' in command ? ` ${excerpt(command.taskId, 60)}` : '';
  return `${command.kind === 'cancel' ? 'skip' : command.kind}${target}${command.kind === 'steer' ? `: ${excerpt(command.text, 400)}` : ''}`;
}

function toText(value: unknown, indent?: number): string {
  return typeof value === 'string' ? value : (stringify(value, null, indent) ?? '');
}

/** Adds advice to a denial that names only the tool. Allowing a file tool would expose the whole disk. */
function toDenial(tool: string): Denial {
  const advice = /^(Read|Glob|Grep|Write|\w*Edit)$/.test(tool)
    ? 'If that was outside the project, allow the folder with --add-dir.'
    : `Allow it, for an agent that may edit, with --allowed-tools ${tool} or --allow-all.`;
  return { tool, advice };
}

/** Keeps a long text's first line and its last ones, where a failed command gives the reason. */
function abridge(text: string, maxLines: number): string[] {
  const ends = text.length > 40_000 ? `${text.slice(0, 2000)}…\n${text.slice(-38_000)}` : text;
  const lines = printable(ends)
    .split('\n')
    .filter((line) => line.trim());
  return lines.length > maxLines ? [...lines.slice(0, 1), '…', ...lines.slice(2 - maxLines)] : lines;
}
