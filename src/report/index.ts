export { type CleanOptions, cleanRuns } from './cleanRuns';
export { formatReport } from './formatReport';
export { formatRuns, listRuns } from './listRuns';
export { readOutcome } from './readRun';
export { formatStatus, readStatus } from './runStatus';
