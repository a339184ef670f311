export { aiSdkRunner, type AiSdkRunnerOptions } from './runners/aiSdk/aiSdkRunner';
export { readOnlyTools } from './runners/aiSdk/readOnlyTools';
