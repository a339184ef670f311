import { Command } from 'commander';
import { agentsCommand } from './agentsCommand';
import { askCommand } from './askCommand';
import { cleanCommand } from './cleanCommand';
import { reportCommand } from './reportCommand';
import { resumeCommand } from './resumeCommand';
import { runCommand } from './runCommand';
import { runsCommand } from './runsCommand';
import { statusCommand } from './statusCommand';
import { tasksCommand } from './tasksCommand';
import { viewCommand } from './viewCommand';
import { workerCommand } from './workerCommand';

const COMMANDS = [
  runCommand,
  askCommand,
  resumeCommand,
  statusCommand,
  viewCommand,
  reportCommand,
  runsCommand,
  cleanCommand,
  tasksCommand,
  agentsCommand,
  workerCommand,
];

/** The `harness` command. */
export function program(): Command {
  const { version } = require('../../package.json') as { version: string };
  const harness = new Command('harness')
    .description('Drives AI coding agents through a task list.')
    .version(version)
    .showHelpAfterError('Add --help to see the usage.')
    .exitOverride();
  for (const create of COMMANDS) harness.addCommand(create().copyInheritedSettings(harness));
  return harness;
}
