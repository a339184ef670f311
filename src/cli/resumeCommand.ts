import { Command } from 'commander';
import { noop } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import { FolderLock } from '../process/FolderLock';
import { Journal } from '../recording/Journal';
import { launch } from './launch';
import { type RunFlags, withRunFlags } from './runFlags';

export function resumeCommand(): Command {
  const command = withRunFlags(new Command('resume'))
    .description('go on with the last run, or that one; a flag overrides the stored one')
    .argument('[run]', 'the id of a run in .harness/runs')
    .optionsGroup('For a run of ask:')
    .option('-y, --yes', 'carry out the plan without asking')
    .optionsGroup('To undo a stored flag:')
    .option('--review')
    .action(resume);
  for (const flag of ['allow-all', 'keep-going', 'check', 'commit', 'json', 'verbose'])
    command.option(`--no-${flag}`);
  return command;
}

async function resume(run: string | undefined, given: RunFlags, command: Command): Promise<void> {
  // A question that was answered meanwhile must not hide the run that stopped.
  const isAnswered = (one: Journal): boolean =>
    (one.load().flags as RunFlags).intent === 'read' && one.isComplete();
  const journal = Journal.find(process.cwd(), run, (one) => !isAnswered(one));
  const stored = journal.load();
  if (journal.isComplete()) {
    // The run may have been killed before it cleaned up. Taking the lock cleans up for it.
    await FolderLock.take(process.cwd()).then((lock) => lock.release(), noop);
    return void process.stderr.write(`The run ${journal.id} is complete, so there is nothing to resume.\n`);
  }
  const successor = stored.command === 'run' && journal.successor();
  if (successor) {
    const why = `The run ${successor} has worked on ${stored.argument} since, and going back would undo its ticks.`;
    throw new HarnessError('INVALID_USAGE', `${why} Resume that run, or start a new one.`);
  }
  const typed = Object.entries(given).filter(([name]) => command.getOptionValueSource(name) === 'cli');
  await launch({ ...stored, flags: { ...given, ...stored.flags, ...Object.fromEntries(typed) } }, journal);
}
