import { taskCommandsKey } from '../control/TaskCommands';
import { HarnessError } from '../events/HarnessError';
import type {
  BuiltInEvent,
  CustomEvents,
  Draft,
  EventMetadata,
  PlanEvent,
  StatusEvent,
  Step,
} from '../events/HarnessEvent';
import { bindPhase, type phase } from '../operators/phase';
import { bindTask, type task } from '../operators/task';
import { ContextWithSignal } from '../scope/body';
import { requireScope } from '../scope/findScope';
import { narrate, publishStepEvent } from '../scope/publish';
import type { Run } from '../scope/Run';
import type { Scope } from '../scope/Scope';
import type { AgentClasses, Agents } from './resolveAgents';

/** What `run` and `execute` work with. */
export interface Context<A extends AgentClasses = AgentClasses, State = object> {
  readonly agents: Agents<A>;
  /** Change it in place. */
  readonly state: State;
  /** Merges fields into `state`, in place. */
  readonly updateState: (update: Partial<State> | ((state: State) => Partial<State> | void)) => void;
  readonly phase: typeof phase;
  readonly task: typeof task;
  /** Publishes a `step` event, as `yield` does in `execute`. For a value that a resume reuses, see `remember`. */
  readonly step: (step: Step) => void;
  readonly emit: Emit;
  /** Aborts when the run is aborted or fails. */
  readonly signal: AbortSignal;
}

/** The context of the workflow that runs in `home`. Its operators and `emit` belong to that run, wherever they are called from. */
export function createContext<A extends AgentClasses, State extends object>(
  home: Scope,
  agents: Agents<A>,
  state: State,
): Context<A, State> {
  const { run } = home;
  const tools: Omit<Context<A, State>, 'signal'> = {
    agents,
    state,
    updateState: (update) => void Object.assign(state, typeof update === 'function' ? update(state) : update),
    phase: bindPhase(run),
    task: bindTask(run),
    step: (step) => publishStepEvent(requireScope(run), step),
    emit: createEmit(run),
  };
  return Object.assign(new ContextWithSignal(home), tools);
}

type Importance = Pick<EventMetadata, 'importance'>;

interface Emittable extends CustomEvents {
  narrative: { text: string; agent?: string } & Importance;
  'harness:status': Pick<StatusEvent, 'message' | 'attempt' | 'until'> & Importance;
  'harness:plan': Pick<PlanEvent, 'tasks' | 'outline'>;
}

/** Puts an event of your own on the bus, or a `narrative`, `harness:status` or `harness:plan`. */
type Emit = <Name extends keyof Emittable | (string & {})>(
  name: Name,
  ...data: Name extends keyof Emittable ? [data: Emittable[Name]] : [data?: object]
) => void;

// A record, so that a new built-in event does not compile until it is listed.
const RESERVED: Record<Exclude<BuiltInEvent['type' | 'topic'], keyof Emittable> | '*', true> = {
  '*': true,
  harness: true,
  error: true,
  phase: true,
  task: true,
  validation: true,
  step: true,
  agent: true,
  'harness:start': true,
  'harness:complete': true,
  'harness:error': true,
  'harness:memo': true,
  'harness:command': true,
  'harness:question': true,
  'harness:answer': true,
  'phase:start': true,
  'phase:complete': true,
  'phase:failed': true,
  'task:start': true,
  'task:complete': true,
  'task:failed': true,
  'validation:start': true,
  'validation:complete': true,
  'agent:narrative': true,
  'agent:session_start': true,
  'agent:thinking': true,
  'agent:text': true,
  'agent:text_delta': true,
  'agent:tool_call': true,
  'agent:tool_progress': true,
  'agent:tool_result': true,
  'agent:changes': true,
  'agent:session_end': true,
};

function createEmit(run: Run): Emit {
  return (name: string, data: object = {}) => {
    const scope = requireScope(run).nearestOpen;
    if (scope.closed) return;

    if (name === 'narrative') {
      const { text, agent = 'Harness', importance } = data as Emittable['narrative'];
      narrate(scope, { agent, text }, { importance });
    } else if (name === 'harness:status' || name === 'harness:plan') {
      const { importance, ...fields } = data as Importance & { tasks?: unknown };
      if (name === 'harness:plan' && Array.isArray(fields.tasks)) run.get(taskCommandsKey).plan(fields.tasks);
      scope.publish({ type: 'harness', topic: name } as Draft, {
        fields,
        labels: importance && { importance },
      });
    } else if (typeof name !== 'string' || name === '' || Object.hasOwn(RESERVED, name)) {
      throw new HarnessError(
        'INVALID_USAGE',
        `emit() cannot send "${name}": the name is empty or built in. Use phase(), task() or step(), or choose a name of your own.`,
      );
    } else {
      scope.publish({ type: name, topic: name, data } as unknown as Draft, { fields: data });
    }
  };
}
