import { currentScope, type Run } from './Scope';

/**
 * State that a runner keeps for each run, since one runner may serve many. Ask for it while being
 * subscribed to. Outside a run it is made afresh.
 */
export function perRun<T>(make: (run: Run | undefined) => T): () => T {
  const made = new WeakMap<Run, T>();
  return () => {
    const run = currentScope()?.run;
    if (!run) return make(undefined);
    if (!made.has(run)) made.set(run, make(run));
    return made.get(run) as T;
  };
}
