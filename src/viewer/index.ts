export { recordingOf } from './recordingOf';
export { savePage } from './savePage';
export { servePage } from './servePage';
