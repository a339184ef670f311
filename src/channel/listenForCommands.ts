import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import {
  catchError,
  EMPTY,
  filter,
  finalize,
  fromEvent,
  ignoreElements,
  map,
  merge,
  mergeMap,
  noop,
  Observable,
  of,
  startWith,
  take,
  takeUntil,
  tap,
} from 'rxjs';
import { toCommand } from '../control/commands';
import { toError } from '../events/HarnessError';
import type { Command, HarnessEvent } from '../events/HarnessEvent';
import type { Control } from '../harness/Harness';
import { ofType } from '../operators/ofType';
import { tempPrefix } from '../process/paths';
import { mayFollowDeletion } from '../recording/RecordingFile';
import { findAddress, type Reply, saveAddress } from './address';

/** The path of a socket holds 103 bytes on macOS, and Node cuts off the rest in silence. */
const MAX_PREFIX_BYTES = 90;

/**
 * A control that takes commands from `sendToRun`. It listens on a Unix socket, in a folder that only this user can
 * enter. That folder is outside the project, where an agent's `git clean` cannot reach it.
 */
export function listenForCommands(journalFolder: string, onFailure: (error: Error) => void): Control {
  return (events$) =>
    events$.pipe(
      take(1),
      mergeMap(({ metadata }) => {
        const path = join(makePrivateFolder(metadata.runId), 's');
        const keepAddress$ = events$.pipe(
          filter((event) => mayFollowDeletion(event) && findAddress(journalFolder) !== path),
          startWith(undefined),
          tap(() => saveAddress(journalFolder, path)),
          ignoreElements(),
        );
        const commands$ = listen(path).pipe(mergeMap((socket) => serve(socket, events$)));
        return merge(commands$, keepAddress$).pipe(
          finalize(() => rmSync(join(path, '..'), { recursive: true, force: true })),
        );
      }),
      catchError((error: unknown) => (onFailure(toError(error)), EMPTY)),
    );
}

function makePrivateFolder(runId: string): string {
  const prefix = tempPrefix(runId);
  return mkdtempSync(Buffer.byteLength(prefix) > MAX_PREFIX_BYTES ? `/tmp/harness-${runId}-` : prefix);
}

function listen(path: string): Observable<Socket> {
  return new Observable((subscriber) => {
    // Neither the server nor a silent client keeps the process alive.
    const server = createServer((socket) => subscriber.next(socket.on('error', noop).unref()));
    server.on('error', (error) => subscriber.error(error));
    server.listen(path).unref();
    return () => server.close();
  });
}

/** Gives a client's one command, and tells the client what became of it. */
function serve(socket: Socket, events$: Observable<HarnessEvent>): Observable<Command> {
  const reply = (reply: Reply): void => {
    if (!socket.writableEnded) socket.end(`${JSON.stringify(reply)}\n`);
  };
  return fromEvent(createInterface({ input: socket }).on('error', noop), 'line').pipe(
    takeUntil(fromEvent(socket, 'close')),
    take(1),
    map((line) => toCommand(JSON.parse(String(line)))),
    // The reply is awaited first, since most commands are carried out at once.
    mergeMap((command) => merge(replyTo(command, events$).pipe(tap(reply), ignoreElements()), of(command))),
    catchError((error: unknown) => (reply({ problem: toError(error).message }), EMPTY)),
    finalize(() => reply({ problem: 'The run ended before it took the command.' })),
  );
}

function replyTo(command: Command, events$: Observable<HarnessEvent>): Observable<Reply> {
  // These cannot be refused, and one that is in force already has no event.
  if (command.kind === 'pause' || command.kind === 'continue') return of({});
  const targetOf = (one: Command): string => ('id' in one ? one.id : 'taskId' in one ? one.taskId : '');
  const isSame = (other?: Command): boolean =>
    other?.kind === command.kind && targetOf(other) === targetOf(command);
  return events$.pipe(
    ofType('harness:command', 'harness:status'),
    filter((event) => isSame(event.topic === 'harness:command' ? event : event.refused)),
    take(1),
    map((event) => (event.topic === 'harness:status' ? { problem: event.message } : {})),
  );
}
