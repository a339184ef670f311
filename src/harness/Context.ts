import type { Step } from '../events/HarnessEvent';
import { type phase, phaseOf } from '../operators/phase';
import { type task, taskOf } from '../operators/task';
import { SignalOfScope } from '../scope/body';
import { requireScope } from '../scope/findScope';
import { publishStepEvent } from '../scope/publish';
import type { Run } from '../scope/Run';
import { type Emit, emitIn } from './emitIn';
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
  /** Records a step, as `yield` does in `execute`. */
  readonly step: (step: Step) => void;
  readonly emit: Emit;
  /** Aborts when the run is aborted or fails. */
  readonly signal: AbortSignal;
}

export function contextOf<A extends AgentClasses, State extends object>(
  run: Run,
  agents: Agents<A>,
  state: State,
): Context<A, State> {
  const tools: Omit<Context<A, State>, 'signal'> = {
    agents,
    state,
    updateState: (update) => void Object.assign(state, typeof update === 'function' ? update(state) : update),
    phase: phaseOf(run),
    task: taskOf(run),
    step: (step) => publishStepEvent(requireScope(run), step),
    emit: emitIn(run),
  };
  return Object.assign(new SignalOfScope(run.root), tools);
}
