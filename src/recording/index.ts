// What a run needs to record, replay or resume. The harness loads this file on first use.
export { loadForResume } from './loadForResume';
export { record } from './record';
export { openForReplay } from './replay';
export { openForResume } from './resume';
