import { concatMap, map, merge } from 'rxjs';
import { ofType } from '../operators/ofType';
import { serializeEvent } from '../recording/format';
import { consoleSink } from '../sinks/consoleSink';
import { printable } from '../sinks/printable';
import type { Sink } from '../sinks/Sink';
import { writeTo } from '../sinks/writeTo';
import type { RunFlags } from './runFlags';

const jsonLines: Sink = (events$) => events$.pipe(map(serializeEvent), writeTo(process.stdout));

const answer: Sink = (events$) =>
  events$.pipe(
    ofType('harness:complete'),
    concatMap(({ result }) => {
      const text = (result as { answer?: string } | undefined)?.answer;
      return text === undefined ? [] : [`${printable(text).trim()}\n`];
    }),
    writeTo(process.stdout),
  );

const invitation =
  (journalId: string): Sink =>
  (events$) =>
    events$.pipe(
      ofType('harness:start'),
      map(() => `To watch it in a browser: harness view ${journalId}\n`),
      writeTo(process.stdout),
    );

/** What a run prints. For a question, stdout holds the answer alone. */
export function outputOf({ json, verbose, intent }: RunFlags, journalId?: string): Sink {
  if (json) return jsonLines;
  const progress = consoleSink({ verbose, stream: intent === 'read' ? process.stderr : process.stdout });
  const sinks = [...(journalId && intent !== 'read' ? [invitation(journalId)] : []), progress, answer];
  return (events$) => merge(...sinks.map((sink) => sink(events$)));
}
