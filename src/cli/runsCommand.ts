import { Command } from 'commander';
import { formatRuns, listRuns } from '../report';
import { printResult } from './printResult';

export function runsCommand(): Command {
  return new Command('runs')
    .description('list the runs in this folder, latest first')
    .option('--json', 'print JSON')
    .action(({ json }: { json?: boolean }) => printResult(listRuns(process.cwd()), formatRuns, json));
}
