import { existsSync } from 'node:fs';
import { Command } from 'commander';
import { assertTickable } from '../tasks/Checkboxes';
import { readTasks } from '../tasks/parseTasks';
import { planTasks } from '../board/planTasks';
import { TaskTree } from '../board/TaskTree';
import { launch } from './launch';
import { type RunFlags, withRunFlags } from './runFlags';

export function runCommand(): Command {
  return withRunFlags(new Command('run'))
    .description('code, check and review each open task, and tick those that pass')
    .argument('<tasks.md>', 'a Markdown file with a checkbox for each task')
    .option('--replay <file>', 'replay a recording, with no agent')
    .action(run);
}

async function run(tasksPath: string, flags: RunFlags): Promise<void> {
  // Bad input is refused before anything is printed or recorded.
  const leaves = planTasks(new TaskTree(readTasks(tasksPath).tasks), flags);
  if (leaves.some(({ plan }) => plan === 'run')) assertTickable(tasksPath);
  else if (flags.record !== undefined && existsSync(flags.record)) {
    process.stderr.write('With no task to do, the file given to --record is left as it is.\n');
    flags = { ...flags, record: undefined };
  }
  await launch({ command: 'run', argument: tasksPath, flags });
}
