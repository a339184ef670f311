import type { Writable } from 'node:stream';
import { concatMap, connect, map, merge } from 'rxjs';
import stringify from 'safe-stable-stringify';
import type { HarnessEvent } from '../events/HarnessEvent';
import type { Sink } from '../events/Sink';
import { writeTo } from '../events/writeTo';
import { excerpt, printable } from './printable';
import { RULE, summary } from './summary';

export interface ConsoleSinkOptions {
  /** Default `process.stdout`. */
  stream?: Writable;
  /** Also shows what agents say, and the tools that they use. */
  verbose?: boolean;
}

/** Prints phases, tasks, narratives and a summary. */
export function consoleSink({ stream = process.stdout, verbose = false }: ConsoleSinkOptions = {}): Sink {
  return (events$) =>
    events$.pipe(
      connect((shared$) =>
        merge(shared$.pipe(concatMap((event) => linesOf(event, verbose))), shared$.pipe(summary())),
      ),
      map((line) => `${printable(line)}\n`),
      writeTo(stream),
    );
}

function linesOf(event: HarnessEvent, verbose: boolean): string[] {
  const why = (error?: Error): string => `    ${error?.message.replaceAll('\n', '\n    ')}`;
  switch (event.topic) {
    case 'phase:start':
      return [RULE, `  ▶ ${event.name}`];
    case 'phase:complete':
      return [
        `  ✓ ${event.name}`,
        ...(event.data ? [`    ${excerpt(stringify(event.data) ?? '', 100)}`] : []),
      ];
    case 'phase:failed':
      return [`  ✗ ${event.name}`];
    case 'task:start':
      return [`  ○ [${event.id}] ${excerpt(event.description ?? '', 100)}`];
    case 'task:complete':
      return [`  ● [${event.id}] ${excerpt(event.description ?? '', 100)}`];
    case 'task:failed':
      return [`  ✗ [${event.id}] ${excerpt(event.description ?? '', 100)}`, why(event.error)];
    case 'agent:narrative':
      return [`    💭 [${event.agent}] ${excerpt(event.text, 400)}`];
    case 'harness:status':
      return [`    ${excerpt(event.message, 400)}`];
    case 'validation:complete':
      return [`    ${event.passed ? '✓' : '✗'} $ ${excerpt(event.command, 100)}`];
    case 'agent:session_end':
      return event.deniedTools?.length
        ? [
            `    The ${event.agent} was denied ${event.deniedTools.join(', ')}. To allow it: --allowed-tools ${event.deniedTools.join(',')}`,
          ]
        : [];
    case 'agent:text':
      return verbose ? [`    [${event.agent}] ${excerpt(event.text, 400)}`] : [];
    case 'agent:tool_call':
      return verbose
        ? [`    [${event.agent}] ${event.name} ${excerpt(stringify(event.input) ?? '', 200)}`]
        : [];
    default:
      return [];
  }
}
