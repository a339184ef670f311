import type { Writable } from 'node:stream';
import type { WriteStream } from 'node:tty';
import { concatMap, connect, map, merge } from 'rxjs';
import { consoleLines } from './consoleLines';
import { printable } from './printable';
import type { Sink } from './Sink';
import { summary } from './summary';
import { writeTo } from './writeTo';

export interface ConsoleSinkOptions {
  /** Default `process.stdout`. */
  stream?: Writable;
  /** Also shows what agents say, and the tools that they use. */
  verbose?: boolean;
  /** Shows the work in progress in a live area. Default: true on a terminal. */
  live?: boolean;
}

/** Prints phases, tasks, narratives and a summary: on a terminal with a live area, elsewhere as plain lines. */
export function consoleSink({
  stream = process.stdout,
  verbose = false,
  live,
}: ConsoleSinkOptions = {}): Sink {
  if (live ?? ((stream as WriteStream).isTTY && process.env.TERM !== 'dumb')) {
    const { terminal } = require('./terminal/terminal') as typeof import('./terminal/terminal');
    return (events$) => events$.pipe(terminal(stream as WriteStream, verbose), writeTo(stream));
  }
  return (events$) =>
    events$.pipe(
      connect((shared$) =>
        merge(shared$.pipe(concatMap((event) => consoleLines(event, verbose))), shared$.pipe(summary())),
      ),
      map((line) => `${printable(line)}\n`),
      writeTo(stream),
    );
}
