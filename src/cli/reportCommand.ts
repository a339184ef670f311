import { Command } from 'commander';
import { Journal } from '../recording/Journal';
import { formatReport } from '../report';

export function reportCommand(): Command {
  return new Command('report')
    .summary('print a run as Markdown for a pull request')
    .description('print the last run, or that one, as Markdown for a pull request')
    .argument('[run]', 'the id of a run in .harness/runs')
    .action(async (run: string | undefined) => {
      // A question that was asked in the morning must not hide the night.
      process.stdout.write(await formatReport(Journal.find(process.cwd(), run, (one) => !one.isQuestion())));
    });
}
