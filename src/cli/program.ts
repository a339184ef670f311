import { Command } from 'commander';
import { agentsCommand } from './agentsCommand';
import { answerCommand } from './answerCommand';
import { askCommand } from './askCommand';
import { cleanCommand } from './cleanCommand';
import { continueCommand, pauseCommand, skipCommand, steerCommand } from './controlCommands';
import { initCommand } from './initCommand';
import { reportCommand } from './reportCommand';
import { resumeCommand } from './resumeCommand';
import { runCommand } from './runCommand';
import { runsCommand } from './runsCommand';
import { statusCommand } from './statusCommand';
import { tasksCommand } from './tasksCommand';
import { viewCommand } from './viewCommand';
import { workerCommand } from './workerCommand';

const COMMANDS = {
  'Start a run:': [initCommand, runCommand, askCommand, resumeCommand],
  'Reach a live run:': [
    statusCommand,
    steerCommand,
    skipCommand,
    pauseCommand,
    continueCommand,
    answerCommand,
  ],
  'Look at runs:': [viewCommand, reportCommand, runsCommand, cleanCommand],
  'More:': [tasksCommand, agentsCommand, workerCommand],
};

/** The `harness` command. */
export function program(): Command {
  const { version } = require('../../package.json') as { version: string };
  const harness = new Command('harness')
    .description('Drives AI coding agents through a task list, or a workflow of your own.')
    .version(version)
    .showHelpAfterError('Add --help to see the usage.')
    .configureHelp({
      subcommandTerm: (command) => `${command.name()} ${command.usage().replace('[options]', '').trim()}`,
    })
    // So that the text of `steer` may hold --version.
    .enablePositionalOptions()
    .exitOverride();
  for (const [heading, creators] of Object.entries(COMMANDS))
    for (const create of creators)
      harness.addCommand(create().copyInheritedSettings(harness).helpGroup(heading));
  return harness.commandsGroup('More:').helpCommand(true);
}
