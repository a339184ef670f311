import { concatMap, endWith, forkJoin, map, merge, toArray } from 'rxjs';
import stringify from 'safe-stable-stringify';
import { ofType } from '../operators/ofType';
import { serializeEvent } from '../recording/format';
import type { Invocation } from '../recording/Journal';
import { consoleSink } from '../sinks/consoleSink';
import { printable } from '../sinks/printable';
import type { Sink } from '../sinks/Sink';
import { writeTo } from '../sinks/writeTo';
import type { RunFlags } from './runFlags';

/** What a run prints. For a question, stdout holds the answer alone. */
export function outputSink({ command, flags }: Invocation<RunFlags>, journalId?: string): Sink {
  const { json, verbose, intent } = flags;
  if (json) return (events$) => events$.pipe(map(serializeEvent), writeTo(process.stdout));
  const isQuestion = intent === 'read';
  const hint = (): string => `To watch it in a browser: harness view ${journalId}\n`;
  const hintSink: Sink = (events$) =>
    events$.pipe(ofType('harness:start'), map(hint), writeTo(process.stdout));
  const progress = consoleSink({ verbose, stream: isQuestion ? process.stderr : process.stdout });
  const sinks = [...(journalId && !isQuestion ? [hintSink] : []), progress];
  // The result waits for the summary, which is printed only after the last event.
  return (events$) =>
    forkJoin([
      events$.pipe(ofType('harness:complete'), toArray()),
      merge(...sinks.map((sink) => sink(events$))).pipe(endWith(undefined)),
    ]).pipe(
      concatMap(([[end]]) => formatResult(command, end?.result) ?? []),
      writeTo(process.stdout),
    );
}

/** The result of a workflow file, or the answer to a question. The summary says all that a list's result does. */
function formatResult(command: string, result: unknown): [string] | undefined {
  const shown = command === 'flow' ? result : (result as { answer?: string } | undefined)?.answer;
  const text = typeof shown === 'string' ? shown : stringify(shown, null, 2);
  return text === undefined ? undefined : [`${printable(text).trim()}\n`];
}
