import { resolve } from 'node:path';
import { lastValueFrom, NEVER, noop, Subject } from 'rxjs';
import { executeRun } from '../harness/executeRun';
import type { HarnessOptions } from '../harness/HarnessOptions';
import { validateBeforeMerge, validateOptions } from '../harness/optionRules';
import { type AgentClass, newContainer, resolveAgent } from '../harness/resolveAgents';
import { Run } from '../scope/Run';
import { classicBus, IEventBusToken, type Token } from './IEventBus';

/** Agents that share one long-lived bus. */
export interface Container {
  /** Gives the container's one instance of a class, or its bus. */
  get<T extends object>(key: AgentClass<T> | Token<T>): T;
  /** Stops what still runs, and finishes the recording. Only a container that records needs it. */
  close(): Promise<void>;
}

/** The classic way to make agents. `defineHarness` does this for you, once for each run. */
export function createContainer(
  options: Omit<HarnessOptions, 'overrides' | 'runners' | 'history' | 'events'> = {},
): Container {
  validateBeforeMerge(options);
  const named = { ...options, name: options.name ?? 'anonymous-harness' };
  validateOptions(named);
  const run = new Run(resolve(options.cwd ?? '.'));
  const open$ = new Subject<never>();
  const closed = lastValueFrom(
    executeRun(run, named, { aborted$: NEVER, commands$: NEVER, sinks: [] }, () => open$),
    { defaultValue: undefined },
  );
  // An error that ends the container early also fails its calls, so the caller sees it there.
  closed.catch(noop);

  const container = newContainer();
  container.bind(IEventBusToken).toConstantValue(classicBus(run.root));
  return {
    get: (key) =>
      typeof key === 'symbol' ? container.get(key) : resolveAgent(run, key.name, key, container),
    close() {
      open$.complete();
      return closed;
    },
  };
}
