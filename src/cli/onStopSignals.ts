import { isatty } from 'node:tty';
import { keepTreesOnSignals, SIGNALS } from '../process/tieToHost';

/** Leaves it to `stop` what a signal does to this process and its agents. Gives the function that ends that. */
export function onStopSignals(stop: (signal: NodeJS.Signals) => void): () => void {
  // Node undoes what nohup does about SIGHUP. With no terminal to write to, a hang-up is none of ours.
  const hasTerminal = isatty(1) || isatty(2);
  const listener = (signal: NodeJS.Signals): void => {
    if (signal !== 'SIGHUP' || hasTerminal) stop(signal);
  };
  keepTreesOnSignals();
  for (const signal of SIGNALS) process.on(signal, listener);
  return () => SIGNALS.forEach((signal) => process.off(signal, listener));
}
