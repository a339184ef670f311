import { onStopSignals } from './onStopSignals';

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
