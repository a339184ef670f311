import { Command } from 'commander';
import { formatStatus, readStatus } from '../report';
import { printResult } from './printResult';

export function statusCommand(): Command {
  return new Command('status')
    .description('show what a live run is doing, and what waits for you')
    .argument('[run]', 'the id of a run in .harness/runs')
    .option('--json', 'print JSON')
    .action((run: string | undefined, { json }: { json?: boolean }) =>
      printResult(readStatus(process.cwd(), run), formatStatus, json),
    );
}
