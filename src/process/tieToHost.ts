/** A process tree, as far as the end of this program concerns it. */
export interface Dependant {
  /** Stop in good order, then untie. */
  interrupt(): void;
  /** There is no time left: stop at once. */
  kill(): void;
}

export const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Unties a tree. While a signal is about to end this program, it settles only if the program survives. */
type Untie = () => Promise<void> | undefined;

/** What each copy of this package in a process shares with the others. Later versions rely on its shape. */
interface Host {
  tie(dependant: Dependant): Untie;
  keepTrees(): void;
}

const dependants = new Set<Dependant>();
/** A signal that would have ended this program, had we not been listening. */
let deferred: NodeJS.Signals | undefined;
/** Each lets go of a call whose tree has stopped, while other trees still delay the signal. */
const held: (() => void)[] = [];
let areKept = false;

const globals = globalThis as Record<symbol, unknown>;
// The first copy listens for all. Otherwise each would take the other's listener for the program's own.
const host = (globals[Symbol.for('@openharness/sdk host')] ??= {
  tie,
  keepTrees: () => void (areKept = true),
} satisfies Host) as Host;

/**
 * A tree in its own process group neither hears Ctrl-C nor dies with this program. So while any is
 * tied, and only then, we listen for both. Gives the function that unties it: await that.
 * `signal-exit` cannot do this: its handlers cannot wait for a tree to stop, and do not run if the program has a listener.
 */
export function tieToHost(dependant: Dependant): Untie {
  return host.tie(dependant);
}

/** For a program that handles the signals itself, and means its trees to go on after one. */
export function keepTreesOnSignals(): void {
  host.keepTrees();
}

function tie(dependant: Dependant): Untie {
  if (dependants.size === 0) {
    // First in line, or a `once` listener would be gone before we had counted it.
    for (const signal of SIGNALS) process.prependListener(signal, onSignal);
    process.on('exit', onExit);
  }
  dependants.add(dependant);
  if (deferred) dependant.interrupt();

  return () => {
    if (dependants.delete(dependant) && dependants.size === 0) stopListening();
    // The workflow must not catch this call's error and go on, while a slower tree is still stopping.
    return deferred && new Promise((resolve) => held.push(resolve));
  };
}

function onSignal(signal: NodeJS.Signals): void {
  if (areKept) return;
  if (process.listenerCount(signal) === 1 + signalExitListeners()) deferred = signal;
  for (const dependant of dependants) dependant.interrupt();
}

function onExit(): void {
  for (const dependant of dependants) dependant.kill();
  if (deferred) stopListening();
}

function stopListening(): void {
  for (const signal of SIGNALS) process.off(signal, onSignal);
  process.off('exit', onExit);
  for (const release of held.splice(0)) release();
  const signal = deferred;
  deferred = undefined;
  if (signal) raise(signal);
}

// A signal that has listeners reaches them only on a later turn, when the workflow has gone on or the
// program has ended. So they are called now, and `signal-exit` then ends the program itself.
function raise(signal: NodeJS.Signals): void {
  if (!process.emit(signal, signal)) return void process.kill(process.pid, signal);
  // Its version 3 acts only once version 4 has stopped listening.
  if (process.listenerCount(signal) === signalExitListeners()) process.emit(signal, signal);
}

/**
 * How many listeners the package `signal-exit` has on each signal, in its versions 3 and 4. They are not
 * the program's own: they run their handlers and end the program, but only when nobody else listens.
 */
function signalExitListeners(): number {
  type Emitter = { count?: number } | undefined;
  const version3 = (process as { __signal_exit_emitter__?: Emitter }).__signal_exit_emitter__;
  const version4 = globals[Symbol.for('signal-exit emitter')] as Emitter;
  return (version3?.count ?? 0) + (version4?.count ?? 0);
}
