export { acpRunner } from './runners/acp/acpRunner';
export type { AcpRunnerOptions } from './runners/acp/acpRunner';
