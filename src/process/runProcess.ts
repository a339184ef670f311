import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Duplex, Readable } from 'node:stream';
import {
  defer,
  delay,
  firstValueFrom,
  fromEvent,
  map,
  merge,
  NEVER,
  noop,
  Observable,
  race,
  ReplaySubject,
  startWith,
  type Subscription,
  switchMap,
  takeUntil,
  tap,
  timer,
} from 'rxjs';
import { MAX_TIMER_MS } from '../options/rules';
import { currentScope } from '../scope/Scope';
import { currentConfinement, type Needs, type Start } from './confinement';
import { ProcessTree } from './ProcessTree';
import { CHANNEL_FD, startProgram } from './spawn';
import { stopWithHost } from './stopWithHost';
import { Tail } from './Tail';

/** How long output may go on after the first process has exited: a child of it may hold the pipe. */
const DRAIN_MS = 1000;
/** The same for the channel, which a child inherits even if its output is redirected. */
const CHANNEL_DRAIN_MS = 50;

/** By default, and at 0, there is no limit. */
export interface TimeLimits {
  /** Ends a call that takes longer than this. */
  timeoutMs?: number;
  /** Ends a call that prints nothing for this long. */
  idleTimeoutMs?: number;
}

export interface Command extends Start, TimeLimits {
  signal?: AbortSignal;
  /** Without it, stdin is closed. */
  stdin?: Readable;
  /** Opens a socket on `CHANNEL_FD`, and maps the program's lines to ours. Completing ends the program's input there. */
  channel?: (lines$: Observable<string>) => Observable<string>;
  /** Stops the tree as unsubscribing does, but the `exit` event still comes. */
  stop$?: Observable<unknown>;
  /** Runs once the tree has exited, for any reason. */
  cleanUp?: () => void;
  /** For a run with a sandbox. */
  needs?: Needs;
}

/** Why we stopped a process. `interrupted` is by a signal to this program, `asked` by `stop$`. */
export type StopReason = 'aborted' | 'interrupted' | 'timeout' | 'idle' | 'asked';

export interface ProcessOutput {
  kind: 'stdout' | 'stderr';
  data: Buffer;
}

export interface ProcessExit {
  kind: 'exit';
  code: number | null;
  signal: NodeJS.Signals | null;
  /** When this is set, `code` and `signal` only show how the program reacted to being stopped. */
  stopped?: StopReason;
}

/**
 * Streams a program's output, then emits `exit` once it and all that it started are gone. Errors, with
 * Node's own error, when it cannot start. Unsubscribing stops it, and the current scope waits for that.
 * If the run has a sandbox, the program runs in it.
 */
export function runProcess(command: Command): Observable<ProcessOutput | ProcessExit> {
  return defer(() => {
    const confined = currentConfinement()?.confine(command);
    if (!confined) return startProcess(command);
    const stderr = new Tail(2000);
    const cleanUp = (): void => (confined.release(), command.cleanUp?.());
    return startProcess({ ...command, ...confined, cleanUp }).pipe(
      tap((event) => {
        if (event.kind === 'stderr') stderr.add(event.data);
        if (event.kind === 'exit' && !event.stopped) confined.assertStarted(stderr.text);
      }),
    );
  });
}

function startProcess(command: Command): Observable<ProcessOutput | ProcessExit> {
  return new Observable((subscriber) => {
    const scope = currentScope();
    const inScope = (notify: () => void): void => (scope ? scope.enter(notify) : notify());
    const tree = new ProcessTree(`${scope?.run.id ?? 'no-run'}/${randomUUID()}`);

    const cancel$ = new ReplaySubject<StopReason>(1);
    const abort = (): void => cancel$.next('aborted');
    if (command.signal?.aborted) abort();
    command.signal?.addEventListener('abort', abort);
    const unregister = stopWithHost({
      interrupt: () => cancel$.next('interrupted'),
      kill() {
        tree.signal('SIGKILL');
        command.cleanUp?.();
      },
    });

    const exited = supervise(command, tree, cancel$, (output) => inScope(() => subscriber.next(output)))
      .finally(() => command.cleanUp?.())
      .finally(unregister);
    scope?.hold(exited);
    exited.then(
      (exit) =>
        inScope(() => {
          subscriber.next(exit);
          subscriber.complete();
        }),
      (error: unknown) => inScope(() => subscriber.error(error)),
    );

    return () => {
      command.signal?.removeEventListener('abort', abort);
      abort();
    };
  });
}

async function supervise(
  { file, args = [], cwd, env, stdin, channel, timeoutMs, idleTimeoutMs, stop$ = NEVER }: Command,
  tree: ProcessTree,
  cancel$: Observable<StopReason>,
  emit: (output: ProcessOutput) => void,
): Promise<ProcessExit> {
  // A cancellation counts whenever it comes, also before the start and while the tree is stopping.
  let cancelled: StopReason | undefined;
  cancel$.subscribe((reason) => (cancelled = reason));
  if (cancelled) return { kind: 'exit', code: null, signal: null, stopped: cancelled };

  const child = startProgram(file, args, {
    cwd,
    env: tree.prepareEnv(env),
    hasInput: stdin !== undefined,
    hasChannel: channel !== undefined,
  });
  if (child.pid === undefined) throw (await once(child, 'error'))[0];
  tree.leader = child.pid;
  // The program may exit without reading. Its exit code then says more than EPIPE does.
  if (child.stdin) stdin?.pipe(child.stdin.on('error', noop));

  const closed = once(child, 'close');
  const exited$ = fromEvent(child, 'exit');
  const output$ = merge(
    ...(['stdout', 'stderr'] as const).map((kind) =>
      fromEvent(child[kind], 'data', (data: Buffer) => ({ kind, data })),
    ),
  );
  const listening = output$.subscribe(emit);
  const talking = channel && talk(child.stdio.at(CHANNEL_FD) as Duplex, channel, exited$);

  const limit$ = merge(
    after(timeoutMs, 'timeout'),
    output$.pipe(
      startWith(null),
      switchMap(() => after(idleTimeoutMs, 'idle')),
    ),
    stop$.pipe(map(() => 'asked' as const)),
  );
  const ended$ = merge(closed, exited$.pipe(delay(DRAIN_MS))).pipe(map(() => undefined));
  const stopped = await firstValueFrom(merge(ended$, cancel$, limit$.pipe(takeUntil(exited$))));

  talking?.unsubscribe();
  // Later output is ignored, but a full pipe must not keep the program from exiting.
  if (stopped) listening.unsubscribe();
  child.stdout.resume();
  child.stderr.resume();
  await tree.stop();
  await firstValueFrom(race(closed, timer(DRAIN_MS)));
  child.stdout.destroy();
  child.stderr.destroy();
  child.stdio.at(CHANNEL_FD)?.destroy();
  // Where processes cannot be listed, `tree.stop` cannot see that the child survived.
  child.kill('SIGKILL');
  return { kind: 'exit', code: child.exitCode, signal: child.signalCode, stopped: cancelled ?? stopped };
}

function talk(
  socket: Duplex,
  reply: Required<Command>['channel'],
  exited$: Observable<unknown>,
): Subscription {
  exited$.pipe(delay(CHANNEL_DRAIN_MS)).subscribe(() => socket.destroy());
  const lines = createInterface({ input: socket.on('error', noop) }).on('error', noop);
  return reply(fromEvent(lines, 'line', String))
    .pipe(takeUntil(merge(exited$, fromEvent(socket, 'close'))))
    .subscribe({ next: (line) => socket.write(`${line}\n`), complete: () => socket.end() });
}

/** Emits once a time limit has passed, if there is one. */
export function after<R extends StopReason>(ms: number | undefined, reason: R): Observable<R> {
  return ms && ms <= MAX_TIMER_MS ? timer(ms).pipe(map(() => reason)) : NEVER;
}
