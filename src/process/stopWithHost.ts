/** How to stop a process tree when the host, this Node process, ends. */
export interface TreeControl {
  /** Stops the tree gracefully. Its owner then unregisters it. */
  interrupt(): void;
  /** Stops the tree at once, since the host is exiting. */
  kill(): void;
}

export const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Unregisters a tree. While a signal is about to end the host, the promise settles only if the host survives. */
type Unregister = () => Promise<void> | undefined;

/** Shared by all copies of this package in a process, so its names and `TreeControl`'s must not change. */
interface Host {
  tie(tree: TreeControl): Unregister;
  keepTrees(): void;
}

const trees = new Set<TreeControl>();
/** A signal that would have ended the host, had we not been listening. */
let deferredSignal: NodeJS.Signals | undefined;
/** Each function resumes a call whose tree has stopped, while other trees still delay the signal. */
const heldCalls: (() => void)[] = [];
let keepsTrees = false;

const globals = globalThis as Record<symbol, unknown>;
// The first copy listens for all. Otherwise each would take the other's listener for the program's own.
const host = (globals[Symbol.for('@openharness/sdk host')] ??= {
  tie: register,
  keepTrees: () => void (keepsTrees = true),
} satisfies Host) as Host;

/**
 * Stops a tree when the host gets a signal or exits, since neither reaches the tree's process group.
 * We listen only while a tree is registered. Returns the function that unregisters it: await that.
 * `signal-exit` cannot do this: its handlers cannot wait for a tree to stop, and do not run if the program has a listener.
 */
export function stopWithHost(tree: TreeControl): Unregister {
  return host.tie(tree);
}

/** For a host that handles signals itself, and wants its trees to keep running after one. */
export function keepTreesOnSignals(): void {
  host.keepTrees();
}

function register(tree: TreeControl): Unregister {
  if (trees.size === 0) {
    // Prepended, or a `once` listener would be removed before `onSignal` had counted it.
    for (const signal of SIGNALS) process.prependListener(signal, onSignal);
    process.on('exit', onExit);
  }
  trees.add(tree);
  if (deferredSignal) tree.interrupt();

  return () => {
    if (trees.delete(tree) && trees.size === 0) stopListening();
    // The workflow must not catch this call's error and go on, while a slower tree is still stopping.
    return deferredSignal && new Promise((resolve) => heldCalls.push(resolve));
  };
}

function onSignal(signal: NodeJS.Signals): void {
  if (keepsTrees) return;
  if (process.listenerCount(signal) === 1 + signalExitListeners()) deferredSignal = signal;
  for (const tree of trees) tree.interrupt();
}

function onExit(): void {
  for (const tree of trees) tree.kill();
  if (deferredSignal) stopListening();
}

function stopListening(): void {
  for (const signal of SIGNALS) process.off(signal, onSignal);
  process.off('exit', onExit);
  for (const release of heldCalls.splice(0)) release();
  const signal = deferredSignal;
  deferredSignal = undefined;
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
