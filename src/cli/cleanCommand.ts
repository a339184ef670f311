import { Command, InvalidArgumentError } from 'commander';
import { type CleanOptions, cleanRuns } from '../report';
import { printable } from '../sinks/printable';
import { count } from './flagValues';

export function cleanCommand(): Command {
  return new Command('clean')
    .description('remove the journals, snapshots and patches of old runs')
    .option('--keep <n>', 'keep this many of the latest runs', count(0), 1)
    .option('--older-than <time>', 'remove only what is older than this, such as 12h or 30d', parseAge)
    .option('--unfinished', 'also remove unfinished runs, and saved work that is nowhere else')
    .option('--dry-run', 'say what would be removed, and remove nothing')
    .action(clean);
}

async function clean(options: CleanOptions): Promise<void> {
  let isEmpty = true;
  for await (const line of cleanRuns(process.cwd(), options)) {
    isEmpty = false;
    process.stdout.write(`${printable(line)}\n`);
  }
  if (isEmpty) process.stdout.write('There is nothing to remove in this folder.\n');
}

const MINUTES: Record<string, number> = { m: 1, h: 60, d: 24 * 60, w: 7 * 24 * 60 };

/** Unlike a timeout, an age may be months, and needs its unit: `30` must not mean seconds here. */
function parseAge(text: string): number {
  const [, amount, unit = ''] = /^(\d+)([mhdw])$/.exec(text) ?? [];
  const minutes = MINUTES[unit];
  if (minutes) return Number(amount) * minutes * 60_000;
  throw new InvalidArgumentError(
    'Give a number of minutes, hours, days or weeks, such as 90m, 12h, 30d or 2w.',
  );
}
