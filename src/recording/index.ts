// What a run needs to record, replay or resume. The harness loads this file on first use.
export { changeCapture } from '../workspace/captureChanges';
export { readEarlier } from './readEarlier';
export { record } from './record';
export { replay } from './replay';
export { resume } from './resume';
