import { isatty } from 'node:tty';
import { keepTreesOnSignals, SIGNALS } from '../process/stopWithHost';

/** Calls `stop` on a signal, instead of ending this process and its agents. Returns a function that unsubscribes. */
export function onStopSignals(stop: (signal: NodeJS.Signals) => void): () => void {
  // Node undoes what nohup does about SIGHUP. With no terminal to write to, a hang-up is ignored.
  const hasTerminal = isatty(1) || isatty(2);
  const listener = (signal: NodeJS.Signals): void => {
    if (signal !== 'SIGHUP' || hasTerminal) stop(signal);
  };
  keepTreesOnSignals();
  for (const signal of SIGNALS) process.on(signal, listener);
  return () => SIGNALS.forEach((signal) => process.off(signal, listener));
}

/** Runs work with a signal that Ctrl-C aborts, so that it can stop its agents before the process ends. */
export async function untilInterrupted<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const stopListening = onStopSignals((signal) => controller.abort(`interrupted by ${signal}.`));
  try {
    return await work(controller.signal);
  } finally {
    stopListening();
  }
}
