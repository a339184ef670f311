import type { Writable } from 'node:stream';
import { concatMap, EMPTY, map, merge, type Observable, of, reduce } from 'rxjs';
import stringify from 'safe-stable-stringify';
import type { HarnessEvent } from '../events/HarnessEvent';
import type { Sink } from '../events/Sink';
import { writeTo } from '../events/writeTo';
import { ofType } from '../operators/ofType';
import { excerpt, printable } from './printable';

const RULE = `\n${'═'.repeat(50)}`;

export interface ConsoleSinkOptions {
  /** Default `process.stdout`. */
  stream?: Writable;
  /** Also shows what agents say, and the tools that they use. */
  verbose?: boolean;
}

/** Prints phases, tasks, narratives and a summary. */
export function consoleSink({ stream = process.stdout, verbose = false }: ConsoleSinkOptions = {}): Sink {
  return (events$) =>
    merge(events$.pipe(concatMap((event) => linesOf(event, verbose))), summaryOf(events$)).pipe(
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

function summaryOf(events$: Observable<HarnessEvent>): Observable<string> {
  return events$.pipe(
    ofType('task:complete', 'task:failed'),
    map(
      (event) =>
        event.status === 'complete' && (event.data as { passed?: unknown } | undefined)?.passed !== false,
    ),
    reduce(({ total, passed }, ok) => ({ total: total + 1, passed: passed + Number(ok) }), {
      total: 0,
      passed: 0,
    }),
    concatMap(({ total, passed }) =>
      total === 0 ? EMPTY : of(RULE, `  Summary: ${passed}/${total} passed, ${total - passed} failed`),
    ),
  );
}
