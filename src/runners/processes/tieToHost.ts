/** A process tree, as far as the end of this program concerns it. */
export interface Dependant {
  /** Stop in good order, then untie. */
  interrupt(): void;
  /** There is no time left: stop at once. */
  kill(): void;
}

export const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

const dependants = new Set<Dependant>();
/** A signal that would have ended this program, had we not been listening. */
let deferred: NodeJS.Signals | undefined;
let areKept = false;

/**
 * A tree in its own process group neither hears Ctrl-C nor dies with this program. So while any is
 * tied, and only then, we listen for both. Gives the function that unties it.
 */
export function tieToHost(dependant: Dependant): () => void {
  if (dependants.size === 0) {
    // First in line, or a `once` listener would be gone before we had counted it.
    for (const signal of SIGNALS) process.prependListener(signal, onSignal);
    process.on('exit', onExit);
  }
  dependants.add(dependant);
  if (deferred) dependant.interrupt();

  return () => {
    if (!dependants.delete(dependant) || dependants.size > 0) return;
    for (const signal of SIGNALS) process.off(signal, onSignal);
    process.off('exit', onExit);
    if (deferred) process.kill(process.pid, deferred);
    deferred = undefined;
  };
}

/** For a program that handles the signals itself, and means its trees to go on after one. */
export function keepTreesOnSignals(): void {
  areKept = true;
}

function onSignal(signal: NodeJS.Signals): void {
  if (areKept) return;
  if (process.listenerCount(signal) === 1) deferred = signal;
  for (const dependant of dependants) dependant.interrupt();
}

function onExit(): void {
  for (const dependant of dependants) dependant.kill();
}
