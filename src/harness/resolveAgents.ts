import type { Container } from 'inversify';
import { HarnessError, toError } from '../events/HarnessError';
import { agentRunnersKey } from '../runners/callSettings';
import type { Runner } from '../runners/Runner';
import { agentRuns } from '../scope/findScope';
import type { Run } from '../scope/Run';
import { hasDependencies, inheritInjections, inversify } from './injection';

export type AgentClass<Instance extends object = object> = new (...dependencies: never[]) => Instance;
export type AgentClasses = Record<string, AgentClass>;
export type Agents<A extends AgentClasses> = {
  [Key in keyof A]: A[Key] extends AgentClass<infer Instance> ? Instance : never;
};

/** Makes the agents of one run, and what they depend on, in a container of that run's own. */
export function resolveAgents<A extends AgentClasses>(
  run: Run,
  classes: A,
  options: { overrides?: Record<string, object | undefined>; runners?: Record<string, Runner | undefined> },
): Agents<A> {
  const [overrides, runners] = [options.overrides ?? {}, options.runners ?? {}];
  for (const [option, byKey] of Object.entries({ overrides, runners }))
    for (const key of Object.keys(byKey)) if (!(key in classes)) throw unknownAgent(option, key, classes);
  for (const [key, type] of Object.entries(classes)) if (typeof type !== 'function') throw notAClass(key);

  const container = Object.values(classes).some(hasDependencies) ? newContainer() : undefined;
  // A stand-in is injected for its class, unless another key asks for the real one.
  const standIns = new Map(Object.entries(classes).map(([key, type]) => [type, overrides[key]]));
  for (const [key, type] of Object.entries(classes)) if (!overrides[key]) standIns.delete(type);
  for (const [type, standIn] of standIns) container?.bind(type).toConstantValue(standIn as object);

  const made = new Map<AgentClass, object>();
  const make = (key: string, type: AgentClass): object => {
    // Keys of one class share an instance, unless one of them has a runner of its own.
    if (runners[key] && Object.values(classes).filter((other) => other === type).length > 1)
      return resolveAgent(run, key, type, container && withOwnInstance(type, container));
    if (!made.has(type)) made.set(type, resolveAgent(run, key, type, container));
    return made.get(type) as object;
  };
  const agents = Object.entries(classes).map(([key, type]) => {
    const [agent, runner] = [overrides[key] ?? make(key, type), runners[key]];
    if (runner && !overrides[key] && !('ask$' in agent)) throw makesNoCalls(key, type);
    if (runner) run.get(agentRunnersKey).set(agent, runner);
    return [key, agent];
  });
  return Object.fromEntries(agents) as Agents<A>;
}

/** An inversify container that makes one instance of any class that it is asked for. */
export function newContainer(): Container {
  return new (inversify().Container)({ autobind: true, defaultScope: 'Singleton' });
}

/** A container that makes a further instance of one class, and takes all else from `parent`. */
function withOwnInstance(type: AgentClass, parent: Container): Container {
  const container = new (inversify().Container)({ parent, autobind: true, defaultScope: 'Singleton' });
  container.bind(type).toSelf();
  return container;
}

/** Makes one agent for a run. `key` names it in an error. */
export function resolveAgent<T extends object>(
  run: Run,
  key: string,
  type: AgentClass<T>,
  container?: Container,
): T {
  try {
    if (container) inheritInjections(type);
    const agent = run.root.enter(() => (container ? container.get<T>(type) : new type()));
    agentRuns.set(agent, run);
    return agent;
  } catch (cause) {
    throw new HarnessError(
      'UNRESOLVED_DEPENDENCY',
      `The agent "${key}" (${type.name}) cannot be made: ${toError(cause).message.split('\n')[0]} ` +
        `${describeParameters(type)}Mark each dependency with @inject(ItsClass), or pass a ready agent in overrides.`,
      { cause },
    );
  }
}

// For a parameter that is not marked at all, inversify knows only its position.
function describeParameters(type: AgentClass): string {
  const parameters = /\bconstructor\s*\(([^()]+)\)/.exec(String(type))?.[1];
  return parameters ? `Its constructor takes (${parameters}). ` : '';
}

function unknownAgent(option: string, key: string, classes: AgentClasses): HarnessError {
  const known = Object.keys(classes).join(', ') || 'none';
  return new HarnessError(
    'INVALID_USAGE',
    `${option} names "${key}", which is no agent here. The agents are: ${known}.`,
  );
}

function makesNoCalls(key: string, { name }: AgentClass): HarnessError {
  return new HarnessError(
    'INVALID_USAGE',
    `runners names "${key}", but ${name} does not extend Agent, and so makes no calls itself. Name the agents that it uses.`,
  );
}

function notAClass(key: string): HarnessError {
  return new HarnessError(
    'INVALID_USAGE',
    `The agent "${key}" is not a class. Give the class itself in agents, and an instance in overrides.`,
  );
}
