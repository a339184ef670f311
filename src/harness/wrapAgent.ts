import type { Observable, Observer } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import type { HarnessEvent } from '../events/HarnessEvent';
import type { Selected, Selector } from '../events/Selector';
import type { Sink } from '../sinks/Sink';
import { defineHarness } from './defineHarness';
import type { Harness } from './Harness';
import type { HarnessOptions } from './HarnessOptions';
import type { AgentClass } from './resolveAgents';

interface Executable {
  execute(...args: never[]): unknown;
}

type ResultOf<Returned> = Returned extends Observable<infer Last> ? Last : Awaited<Returned>;

/** An agent that is ready to run. Its handlers and sinks serve every run. */
export interface WrappedAgent<A extends Executable> {
  on<S extends Selector>(selector: S, handler: (event: Selected<S>) => unknown): this;
  pipeTo(sink: Sink | Partial<Observer<HarnessEvent>>): this;
  /** Calls the agent's `execute` in a new run. */
  run(...args: Parameters<A['execute']>): Promise<ResultOf<ReturnType<A['execute']>>>;
}

/**
 * The shortest way to use one agent.
 *
 * @example
 * const { summary } = await wrapAgent(CodingAgent).run('Add a --version flag');
 */
export function wrapAgent<A extends Executable>(
  agent: AgentClass<A>,
  options?: HarnessOptions<{ agent: AgentClass<A> }>,
): WrappedAgent<A> {
  const workflow = defineHarness({
    agents: { agent },
    history: false,
    run({ agents }, args: never[]) {
      if (typeof agents.agent.execute === 'function') return agents.agent.execute(...args);
      throw new HarnessError(
        'INVALID_USAGE',
        `${agent.name} has no execute method for wrapAgent() to call. Add one, or use defineHarness().`,
      );
    },
  });
  const attachments: ((harness: Harness<object, never[]>) => void)[] = [];
  return {
    on(selector, handler) {
      attachments.push((harness) => harness.on(selector, handler));
      return this;
    },
    pipeTo(sink) {
      attachments.push((harness) => harness.pipeTo(sink));
      return this;
    },
    async run(...args) {
      const harness = workflow.create(args, options);
      for (const attach of attachments) attach(harness);
      return (await harness.run()).result as ResultOf<ReturnType<A['execute']>>;
    },
  };
}
