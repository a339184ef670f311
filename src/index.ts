export { Agent, type AskOptions, type CallOptions } from './agents/Agent';
export { CodingAgent, type CodingResult } from './agents/CodingAgent';
export { ParserAgent } from './agents/ParserAgent';
export { PlannerAgent, type PlanResult, type Ticket } from './agents/PlannerAgent';
export { ReviewAgent, type ReviewResult } from './agents/ReviewAgent';
export { type ErrorCode, HarnessError } from './events/HarnessError';
export type {
  AgentEvent,
  CustomEvents,
  HarnessErrorEvent,
  HarnessEvent,
  NarrativeEvent,
  PhaseEvent,
  Step,
  StepEvent,
  TaskEvent,
} from './events/HarnessEvent';
export type { RunnerEvent, Usage } from './events/RunnerEvent';
export type { Selected, Selector } from './events/Selector';
export type { Sink } from './events/Sink';
export type { Context } from './harness/Context';
export { defineHarness, type Workflow } from './harness/defineHarness';
export type { Harness, HarnessResult } from './harness/Harness';
export type { HarnessOptions } from './harness/HarnessOptions';
export { inject, injectable } from './harness/injection';
export { wrapAgent, type WrappedAgent } from './harness/wrapAgent';
export { Monologue } from './monologue/Monologue';
export type { MonologueOptions } from './monologue/Narration';
export { ofType } from './operators/ofType';
export { phase } from './operators/phase';
export { task } from './operators/task';
export { jsonlSink } from './recording/jsonlSink';
export type { AgentRequest, Runner } from './runners/Runner';
export { shellRunner } from './runners/shellRunner';
export type { ParsedTask } from './tasks/ParsedTask';
export { consoleSink } from './sinks/consoleSink';
export { codingWorkflow } from './workflows/codingWorkflow';
export type { CodingInput } from './workflows/executeTasks';
