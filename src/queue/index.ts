export { queueRunner, type QueueRunnerOptions } from './queueRunner';
