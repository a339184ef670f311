export { toAgUi, type AgUiEvent, type AgUiOptions } from './sinks/agUi/toAgUi';
