export { type CleanOptions, cleanRuns } from './cleanRuns';
export { formatReport } from './formatReport';
export { formatRuns, listRuns } from './listRuns';
export { readOutcome, readRun } from './readRun';
export { formatAnswerCommand, formatStatus, readStatus } from './runStatus';
