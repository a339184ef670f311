export * from './api';

// The workflows behind the command line
export type { Intent } from './request/intent/classifyIntent';
export type { Proposal, RequestInput, RequestResult } from './request/RequestInput';
export { requestWorkflow } from './request/requestWorkflow';
export { codingWorkflow } from './workflows/codingWorkflow';
