export { claudeSdkRunner } from './runners/claudeSdk/claudeSdkRunner';
export type { ClaudeSdkRunnerOptions } from './runners/claudeSdk/claudeSdkRunner';
