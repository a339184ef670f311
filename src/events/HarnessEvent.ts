import type { Access, RunnerEvent, SessionEnd } from './RunnerEvent';
import type { Tally } from './Tally';

/** Where in a run an event happened. A span is the run, a phase, a task, a call or a check. */
export interface EventMetadata {
  readonly runId: string;
  readonly spanId: string;
  readonly parentSpanId?: string;
  readonly phase?: string;
  readonly taskId?: string;
  readonly sessionId?: string;
  readonly importance?: 'critical' | 'important' | 'detailed';
}

/** The fields that every event has. */
export interface BaseEvent<Type extends string = string, Topic extends string = string> {
  type: Type;
  topic: Topic;
  /** 0, 1, 2… within a run. */
  seq: number;
  timestamp: Date;
  /** An agent's name, or `Harness`. */
  source: string;
  metadata: EventMetadata;
}

export interface HarnessStartEvent extends BaseEvent<'harness', 'harness:start'> {
  name: string;
  /** Set if the run is a resume. */
  earlier?: EarlierParts;
}

/** What the earlier parts of a resumed run took, including the calls that are not reused. */
export interface EarlierParts {
  /** When the first part started, in milliseconds since 1970. */
  startedAt: number;
  ms: number;
  used: Tally;
  tasks: readonly EarlierTask[];
}

export interface EarlierTask {
  id: string;
  ms: number;
  used: Tally;
  passed: boolean;
}

export interface HarnessCompleteEvent extends BaseEvent<'harness', 'harness:complete'> {
  name: string;
  result: unknown;
}

export interface PlanEvent extends BaseEvent<'harness', 'harness:plan'> {
  /** The ids of the tasks to come. */
  tasks: readonly string[];
  /** All of those tasks in more detail, together with those that wait for a person. */
  outline?: readonly PlannedTask[];
}

export interface PlannedTask {
  id: string;
  title?: string;
  /** The ids of the tasks that it depends on. */
  dependsOn?: readonly string[];
  /** It is a person's task. */
  manual?: boolean;
  /** It will not start, as it is a person's task or depends on one. */
  waiting?: boolean;
}

/** How a task stands. One that is `pending` has not run. */
export type TaskState = 'pending' | 'running' | 'passed' | 'failed' | 'stopped' | 'skipped' | 'waiting';

export interface StatusEvent extends BaseEvent<'harness', 'harness:status'> {
  /** What the runtime has to say, in the third person. */
  message: string;
  /** Which attempt at the task now begins. */
  attempt?: number;
  /** When the wait that it announces will end. */
  until?: Date;
  /** The command that it reports as having changed nothing. */
  refused?: Command;
  /** A planned task that will not start, or a cancelled one that had passed. The message says why. */
  task?: { id: string; state: Extract<TaskState, 'pending' | 'skipped' | 'waiting' | 'passed'> };
}

/** A value that steers the run, recorded so that a resumed or replayed one goes the same way. */
export interface MemoEvent extends BaseEvent<'harness', 'harness:memo'> {
  /** The step's id. */
  callId: string;
  value: unknown;
  /** What the step changed in the run's files, as a merge does. */
  patch?: string;
  /** For `remember`: the `seq` that the run had reached when the work began. */
  since?: number;
  /** For `remember`: the ids of the steps inside its work, which a rerun skips. */
  innerSteps?: readonly string[];
}

/** What can be sent into a run. */
export type Command =
  | {
      kind: 'answer';
      id: string;
      value: unknown;
      /** `value` is a line that a person typed. The question takes it as JSON, as text or as yes or no: the first that fits. */
      typed?: boolean;
    }
  | { kind: 'steer'; taskId: string; text: string }
  | { kind: 'cancel'; taskId: string }
  | { kind: 'pause' }
  | { kind: 'continue' };

/** A command that the run has accepted. */
export type CommandEvent = BaseEvent<'harness', 'harness:command'> &
  Command & {
    /** The `seq` of the event that was being delivered when it was sent. */
    inReplyTo?: number;
  };

/** What `askUser` asks. */
export interface Question {
  id: string;
  /** The step's id. */
  callId: string;
  /** A hash of the step's id, the text and the details. An answer that has it as its `id` is for this very question. */
  key: string;
  text: string;
  details?: unknown;
}

export interface QuestionEvent extends BaseEvent<'harness', 'harness:question'>, Question {
  /** When it times out. */
  until?: Date;
  /** A replay takes the answer from its recording. */
  reused?: true;
}

/** The end of a question, with what was asked. */
export interface AnswerEvent extends BaseEvent<'harness', 'harness:answer'>, Question {
  /** The answer as it was sent, or the default. */
  value?: unknown;
  /** Nobody answered in time, and `value` is the default. */
  timedOut?: true;
  /** Why there is no value. */
  error?: Error;
  /** It was withdrawn, as when its task is cancelled or its run parks. */
  cancelled?: boolean;
}

export interface HarnessErrorEvent extends BaseEvent<'error', 'harness:error'> {
  message: string;
  code: string;
  /** What the run rejects with, wrapped in an `Error` if it is none. */
  cause: unknown;
}

export type Status = 'start' | 'complete' | 'failed';

// An alias, so that a user's declaration file can spell it out.
type Progress<S extends Status> = {
  status: S;
  /** On `complete`: the last value of the work. */
  data?: unknown;
  /** On `failed`: why. */
  error?: Error;
  /** On `failed`: it was stopped from outside. */
  cancelled?: boolean;
};

/** What `phase:start` also holds for the phase of `Workflow.call`. By these, a rerun finds that phase's steps. */
type CalledWorkflow = { callId?: string; inputHash?: string };

export type PhaseEvent<S extends Status = Status> = S extends Status
  ? BaseEvent<'phase', `phase:${S}`> & Progress<S> & { name: string } & CalledWorkflow
  : never;

export type TaskEvent<S extends Status = Status> = S extends Status
  ? BaseEvent<'task', `task:${S}`> & Progress<S> & { id: string; description?: string }
  : never;

/** The events of a check. */
export type ValidationEvent<S extends 'start' | 'complete' = 'start' | 'complete'> = S extends Status
  ? BaseEvent<'validation', `validation:${S}`> & {
      command: string;
      callId: string;
      /** Relative to the run's directory. */
      cwd: string;
      /** What the command changed, when the run is recorded. */
      patch?: string;
      status: S;
      passed?: boolean;
      output?: string;
      /** A program that the command itself names, and that the shell could not find. */
      missingProgram?: string;
      /** A resumed run takes this check from its recording. */
      reused?: true;
      /** At the end of a reused check: how long it took when it ran, in milliseconds. */
      tookMs?: number;
      /** It was stopped from outside. */
      cancelled?: boolean;
    }
  : never;

/** What `step()` takes and a generator yields. It only reports progress. */
export interface Step {
  step: string;
  input?: unknown;
  output?: unknown;
}

export interface StepEvent extends BaseEvent<'step', 'step'>, Step {}

export interface NarrativeEvent extends BaseEvent<'narrative', 'agent:narrative'> {
  agent: string;
  /** What the agent is doing, in the first person. */
  text: string;
  /** The call that it describes, if it comes from `@Monologue`. */
  callId?: string;
}

/** A call's request, as its first event shows it. */
export interface SessionStart {
  kind: 'session_start';
  callId: string;
  prompt: string;
  /** The caller's own text, if a template made `prompt` from it. */
  input?: string;
  /** Relative to the run's directory. */
  cwd: string;
  access: Access;
  allowedTools?: readonly string[];
  addDirs?: readonly string[];
  systemPrompt?: string;
  model?: string;
  maxCostUsd?: number;
  taskId?: string;
  sessionId?: string;
  /** For a later call of a conversation: a hash of the exchange so far, which replay compares. */
  follows?: string;
  /** A resumed run takes this call from its recording. */
  reused?: true;
}

type AgentFields = SessionStart | Exclude<RunnerEvent, SessionEnd> | (SessionEnd & CallOutcome);

type CallOutcome = {
  error?: Error;
  cancelled?: boolean;
  /** In a recorded run: the reply did not come synchronously, so a rerun must not give it so. */
  tookTime?: true;
  /** For narration: the reply of the narrated call was held back until this end. */
  heldReply?: true;
  /** For a reused call: how long it took when it was made, in milliseconds. */
  tookMs?: number;
};

type AgentEventOf<F extends AgentFields, K = F['kind']> = K extends string
  ? F extends AgentFields
    ? K extends F['kind']
      ? BaseEvent<'agent', `agent:${K}`> & F & { kind: K; agent: string }
      : never
    : never
  : never;

export type AgentEvent = AgentEventOf<AgentFields>;

/**
 * Merge your own events into this interface to have them typed in `emit`, `on` and `ofType`.
 *
 * @example
 * declare module '@openharness/sdk' {
 *   interface CustomEvents { summary: { passed: number } }
 * }
 */
// eslint-disable-next-line @typescript-eslint/no-empty-object-type
export interface CustomEvents {}

/** An event from `emit`: its fields stand both in `data` and on the event. */
export type EmittedEvent<Name extends string = string, Data = Record<string, unknown>> = BaseEvent<
  Name,
  Name
> & { data: Data } & Omit<Data, keyof BaseEvent | 'data'>;

export type BuiltInEvent =
  | HarnessStartEvent
  | HarnessCompleteEvent
  | PlanEvent
  | StatusEvent
  | MemoEvent
  | CommandEvent
  | QuestionEvent
  | AnswerEvent
  | HarnessErrorEvent
  | PhaseEvent
  | TaskEvent
  | ValidationEvent
  | StepEvent
  | NarrativeEvent
  | AgentEvent;

/** Everything that travels on the bus. */
export type HarnessEvent =
  BuiltInEvent | { [Name in keyof CustomEvents]: EmittedEvent<Name, CustomEvents[Name]> }[keyof CustomEvents];

/** An event before a scope has added the common fields. */
export type Draft<E = BuiltInEvent> = E extends BaseEvent
  ? Omit<E, 'seq' | 'timestamp' | 'source' | 'metadata'>
  : never;
