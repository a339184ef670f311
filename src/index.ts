export { Agent, type AskOptions, type CallOptions } from './agents/Agent';
export { CodingAgent, type CodingResult } from './agents/CodingAgent';
export { ParserAgent } from './agents/ParserAgent';
export { PlannerAgent, type PlanResult, type Ticket } from './agents/PlannerAgent';
export { ReviewAgent, type ReviewResult } from './agents/ReviewAgent';
export { type ErrorCode, HarnessError } from './events/HarnessError';
export type {
  AgentEvent,
  BaseEvent,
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
  SessionStart,
  StatusEvent,
  Step,
  StepEvent,
  TaskEvent,
  ValidationEvent,
} from './events/HarnessEvent';
export type { RunnerEvent, SessionEnd, Usage } from './events/RunnerEvent';
export type { Selected, Selector } from './events/Selector';
export type { Sink } from './events/Sink';
export type { Context } from './harness/Context';
export { defineHarness, type Workflow } from './harness/defineHarness';
export type { Harness, HarnessResult } from './harness/Harness';
export type { EventHandlers, HarnessOptions } from './harness/HarnessOptions';
export { inject, injectable } from './harness/injection';
export { wrapAgent, type WrappedAgent } from './harness/wrapAgent';
export { Monologue } from './monologue/Monologue';
export type { MonologueOptions } from './monologue/Narration';
export { ofType } from './operators/ofType';
export { phase } from './operators/phase';
export { task } from './operators/task';
export { jsonlSink } from './recording/jsonlSink';
export type { Budget } from './runners/budgetGate';
export type { AgentRequest, Runner } from './runners/Runner';
export { shellRunner } from './runners/shellRunner';
export type { ParsedTask } from './tasks/ParsedTask';
export type { TaskList } from './tasks/parseTasks';
export { consoleSink } from './sinks/consoleSink';
export { codingWorkflow } from './workflows/codingWorkflow';
export type { CodingInput } from './workflows/CodingInput';
export { remember } from './runners/remember';
export { waitOutLimits } from './runners/waitOutLimits';
export { check, check$, type CheckOptions } from './workspace/check';
export { inWorktree, type WorktreeContext, type WorktreeOptions } from './workspace/inWorktree';
export { PendingCommit } from './workspace/PendingCommit';
export type { CheckResult } from './workspace/runShell';
export { BaseHarness, type StepRecord } from './classic/BaseHarness';
export { type Container, createContainer } from './classic/createContainer';
export { type IEventBus, IEventBusToken, type UnifiedEvent } from './classic/IEventBus';
export type { Tally } from './events/Tally';
export { forTask } from './operators/forTask';
export { type Progress, progress } from './operators/progress';
export { type Span, spans } from './operators/spans';
export { usage, type UsageReport } from './operators/usage';
export { readRecording } from './recording/readRecording';
export { type Callbacks, callbackSink } from './sinks/callbackSink';
export { classifyIntent, type Intent } from './workflows/intent/classifyIntent';
export type { Proposal, RequestInput, RequestResult } from './workflows/request/RequestInput';
export { requestWorkflow } from './workflows/request/requestWorkflow';
