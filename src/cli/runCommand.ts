import { existsSync } from 'node:fs';
import { Command } from 'commander';
import { planTasks } from '../board/planTasks';
import { TaskTree } from '../board/TaskTree';
import { codeOf } from '../events/HarnessError';
import { pathOfList, pathOfTask } from '../tasks/listPaths';
import { readTasks } from '../tasks/readTasks';
import { assertTickable } from '../tasks/TaskMarks';
import { applyConfig } from './config/applyConfig';
import { isWorkflowFile } from './flow/loadWorkflow';
import { withWorkflowFile } from './flow/withWorkflowFile';
import { launch } from './launch';
import { onBranch } from './onBranch';
import {
  readFlags,
  refuseUnsuitedFlags,
  type RunFlags,
  suits,
  withEveryRunFlag,
  withOpposites,
} from './runFlags';
import { say } from './say';

export function runCommand(): Command {
  return withOpposites(withEveryRunFlag(new Command('run')))
    .summary('do the open tasks of a list, or run a workflow file')
    .description(
      'code, check and review each open task, and tick those that pass; or run a workflow of your own. harness.config.json can hold any flag.',
    )
    .argument('<tasks.md|flow.ts>', 'a task file, its folder, or a workflow file')
    .action(run);
}

function run(given: string, _: RunFlags, command: Command): Promise<void> {
  const isFlow = isWorkflowFile(given);
  const start = (): Promise<void> => {
    refuseUnsuitedFlags(command, isFlow);
    // A task that is named now overrules a setting that skips it.
    const isOverruled = (key: string): boolean =>
      key === 'skip' && command.getOptionValueSource('only') === 'cli';
    applyConfig(command, (key, option) => suits(option, isFlow) && !isOverruled(key));
    const flags = readFlags(command);
    return onBranch(flags, () =>
      isFlow ? launch({ command: 'flow', argument: given, flags }) : runList(given, flags),
    );
  };
  return isFlow ? withWorkflowFile(given, start) : start();
}

async function runList(given: string, flags: RunFlags): Promise<void> {
  // Bad input is refused before anything is printed or recorded.
  const { path, hasWork } = inspect(given, flags);
  if (path !== given) say(`The list is ${path}`);
  if (!hasWork && flags.record !== undefined && existsSync(flags.record)) {
    say('With no task to do, the file given to --record is left as it is.');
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
