// The package's exports, apart from the workflows that are written on them.

// Workflows
export type { Context } from './harness/Context';
export { defineHarness, type Workflow } from './harness/defineHarness';
export type { Control, Harness, HarnessResult } from './harness/Harness';
export type { EventHandlers, HarnessOptions } from './harness/HarnessOptions';
export { wrapAgent, type WrappedAgent } from './harness/wrapAgent';

// Questions
export { askUser, askUser$, type AskUserOptions } from './control/askUser';

// Events
export { type ErrorCode, HarnessError } from './events/HarnessError';
export type {
  AgentEvent,
  AnswerEvent,
  BaseEvent,
  Command,
  CommandEvent,
  CustomEvents,
  EmittedEvent,
  EventMetadata,
  HarnessCompleteEvent,
  HarnessErrorEvent,
  HarnessEvent,
  HarnessStartEvent,
  MemoEvent,
  NarrativeEvent,
  PhaseEvent,
  PlanEvent,
  QuestionEvent,
  SessionStart,
  StatusEvent,
  Step,
  StepEvent,
  TaskEvent,
  ValidationEvent,
} from './events/HarnessEvent';
export type { Selected, Selector } from './events/Selector';

// Operators
export type { Tally } from './events/Tally';
export { forTask } from './operators/forTask';
export { graphMap, type GraphMapOptions } from './operators/graphMap';
export { ofType } from './operators/ofType';
export { phase } from './operators/phase';
export { type Progress, progress } from './operators/progress';
export { type Span, spans } from './operators/spans';
export { task } from './operators/task';
export { usage, type UsageReport } from './operators/usage';

// Sinks and recordings
export type { Sink } from './sinks/Sink';
export { jsonlSink } from './recording/jsonlSink';
export { readRecording } from './recording/readEvents';
export { type Callbacks, callbackSink } from './sinks/callbackSink';
export { consoleSink, type ConsoleSinkOptions } from './sinks/consoleSink';

// Agents
export { Agent, type AskOptions, type CallOptions } from './agents/Agent';
export { CodingAgent, type CodingOptions, type CodingResult } from './agents/CodingAgent';
export { type Conversation, conversation } from './agents/conversation';
export { ParserAgent } from './agents/ParserAgent';
export { PlannerAgent, type PlanResult, type Ticket } from './agents/PlannerAgent';
export { ReviewAgent, type ReviewResult } from './agents/ReviewAgent';
export type { TaskInput } from './agents/formatTask';
export { inject, injectable } from './harness/injection';
export { Monologue } from './monologue/Monologue';
export type { MonologueOptions } from './monologue/Narration';
export type { ParsedTask, TaskList } from './tasks/ParsedTask';

// Runners
export type { Access, AgentSession, Denial, RunnerEvent, SessionEnd, Usage } from './events/RunnerEvent';
export type { AgentRequest, Runner } from './runners/Runner';
export { shellRunner, type ShellRunnerOptions } from './runners/shellRunner';
export { steering } from './runners/steering';
export { waitOutLimits } from './runners/waitOutLimits';
export { withFallback } from './runners/withFallback';

// Unattended runs
export { check, check$, inWorktree, withCommit } from './onFirstUse';
export type { Budget } from './runners/budgetGate';
export { remember } from './steps/remember';
export type { CheckOptions } from './workspace/check';
export type { WorktreeContext } from './workspace/inWorktree';
export type { WorktreeOptions } from './workspace/WorktreeOptions';
export type { CheckResult } from './workspace/runShell';

// Task lists
export { type CodingInput, type TasksDone, validateCodingInput } from './board/CodingInput';
export type { Attempt, BoardTask, Rejection, TaskBoard, TaskOutcome, TaskSteps } from './board/TaskBoard';
export { classifyIntent, openTaskBoard } from './onFirstUse';

// The classic API
export { BaseHarness, type StepRecord } from './classic/BaseHarness';
export { type Container, createContainer } from './classic/createContainer';
export { type IEventBus, IEventBusToken, type UnifiedEvent } from './classic/IEventBus';
