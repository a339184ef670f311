import { Command } from 'commander';
import { noop } from 'rxjs';
import { HarnessError } from '../events/HarnessError';
import type { Command as RunCommand } from '../events/HarnessEvent';
import { FolderLock } from '../process/FolderLock';
import { type Invocation, Journal } from '../recording/Journal';
import { withWorkflowFile } from './flow/withWorkflowFile';
import { launch } from './launch';
import { onBranch } from './onBranch';
import {
  readFlags,
  refuseUnsuitedFlags,
  type RunFlags,
  withInputFlag,
  withOpposites,
  withRunFlags,
} from './runFlags';
import { say } from './say';
import { unlessPassed } from './stopTime';

export function resumeCommand(): Command {
  return withOpposites(withInputFlag(withRunFlags(new Command('resume'))))
    .summary('go on with a run that has stopped')
    .description('go on with the last run, or that one; a flag overrides the stored one')
    .argument('[run]', 'the id of a run in .harness/runs')
    .optionsGroup('For a run of ask:')
    .option('-y, --yes', 'carry out the plan without asking')
    .action((run: string | undefined, _: RunFlags, command: Command) => {
      // A question that was answered meanwhile must not hide the run that stopped.
      const isAnswered = (one: Journal): boolean => one.isQuestion() && one.isComplete();
      return resumeRun(
        Journal.find(process.cwd(), run, (one) => !isAnswered(one)),
        { command },
      );
    });
}

/** Goes on with a run. It has the settings that it started with, and of `command` only the flags that were typed. */
export function resumeRun(
  journal: Journal,
  { command = resumeCommand(), answer }: { command?: Command; answer?: RunCommand },
): Promise<void> {
  const stored = journal.load();
  const start = (): Promise<void> => resume(journal, stored, command, answer);
  return stored.command === 'flow' ? withWorkflowFile(stored.argument, start) : start();
}

async function resume(
  journal: Journal,
  stored: Invocation,
  command: Command,
  answer?: RunCommand,
): Promise<void> {
  if (journal.isComplete()) {
    // The run may have been killed before it cleaned up. Taking the lock cleans up for it.
    await FolderLock.take(process.cwd()).then((lock) => lock.release(), noop);
    return say(`The run ${journal.id} is complete, so there is nothing to resume.`);
  }
  const successor = stored.command === 'run' && journal.successor();
  if (successor) {
    const why = `The run ${successor} has worked on ${stored.argument} since, and going back would undo its ticks.`;
    throw new HarnessError('INVALID_USAGE', `${why} Resume that run, or start a new one.`);
  }
  refuseUnsuitedFlags(command, stored.command === 'flow');
  const until = unlessPassed((stored.flags as RunFlags).until);
  for (const [name, value] of Object.entries({ ...stored.flags, until }))
    if (command.getOptionValueSource(name) !== 'cli') command.setOptionValueWithSource(name, value, 'config');
  const flags = readFlags(command);
  await onBranch(flags, () => launch({ ...stored, flags }, { journal, answer }));
}
