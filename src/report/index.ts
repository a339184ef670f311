export { type CleanOptions, cleanRuns } from './cleanRuns';
export { formatReport } from './formatReport';
export { formatRuns, listRuns } from './listRuns';
export { readOutcome, readRun } from './readRun';
export { formatStatus, readStatus } from './runStatus';
