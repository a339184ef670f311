import { existsSync } from 'node:fs';
import { Command } from 'commander';
import { planTasks } from '../board/planTasks';
import { TaskTree } from '../board/TaskTree';
import { codeOf } from '../events/HarnessError';
import { printable } from '../sinks/printable';
import { pathOfList, pathOfTask } from '../tasks/listPaths';
import { readTasks } from '../tasks/readTasks';
import { assertTickable } from '../tasks/TaskMarks';
import { launch } from './launch';
import { type RunFlags, withRunFlags } from './runFlags';

export function runCommand(): Command {
  return withRunFlags(new Command('run'))
    .description('code, check and review each open task, and tick those that pass')
    .argument('<tasks.md>', 'a task file, or a folder that holds one list')
    .option('--replay <file>', 'replay a recording, with no agent')
    .action(run);
}

async function run(given: string, flags: RunFlags): Promise<void> {
  // Bad input is refused before anything is printed or recorded.
  const { path, hasWork } = inspect(given, flags);
  if (path !== given) process.stderr.write(`The list is ${printable(path)}\n`);
  if (!hasWork && flags.record !== undefined && existsSync(flags.record)) {
    process.stderr.write('With no task to do, the file given to --record is left as it is.\n');
    flags = { ...flags, record: undefined };
  }
  await launch({ command: 'run', argument: path, flags });
}

function inspect(given: string, flags: RunFlags, asFirstRelease = false): { path: string; hasWork: boolean } {
  try {
    const list = readTasks(given, { asFirstRelease });
    const path = pathOfList(given, list);
    const open = planTasks(new TaskTree(list.tasks), flags).filter(({ plan }) => plan === 'run');
    for (const file of new Set(open.map(({ index }) => pathOfTask(path, list.tasks[index]!))))
      assertTickable(file);
    return { path, hasWork: open.length > 0 };
  } catch (error) {
    // The recording may be of release 0.1.0, which read some files otherwise.
    if (flags.replay === undefined || asFirstRelease || codeOf(error) === 'TASK_FILE_UNREADABLE') throw error;
    return inspect(given, flags, true);
  }
}
