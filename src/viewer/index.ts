export { findRecording } from './findRecording';
export { savePage } from './savePage';
export { servePage } from './servePage';
