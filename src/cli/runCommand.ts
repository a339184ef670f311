import { Command, Option } from 'commander';
import { map } from 'rxjs';
import type { Sink } from '../events/Sink';
import { writeTo } from '../events/writeTo';
import { lineOf } from '../recording/format';
import { shellRunner } from '../runners/shellRunner';
import { consoleSink } from '../sinks/consoleSink';
import { readTasks } from '../tasks/readTasks';
import { codingWorkflow } from '../workflows/codingWorkflow';
import { TaskTree } from '../workflows/TaskTree';
import { count, list } from './flagValues';
import { untilInterrupted } from './untilInterrupted';

interface RunFlags {
  agent: string;
  model?: string;
  allowAll?: boolean;
  allowedTools?: string[];
  narrator?: 'model' | 'plain' | 'off';
  only?: string[];
  limit?: number;
  retries: number;
  review: boolean;
  keepGoing?: boolean;
  record?: string;
  replay?: string;
  json?: boolean;
  verbose?: boolean;
}

export function runCommand(): Command {
  return new Command('run')
    .description('code and review each open task, and tick those that pass')
    .argument('<tasks.md>', 'a Markdown file with a checkbox for each task')
    .option('--agent <name>', 'the agent harness that does the work', 'claude')
    .option('--model <name>', "the model, in place of the agent's default")
    .option('--allow-all', 'let the Coder do anything, a shell included')
    .option('--allowed-tools <tools>', 'more tools for the Coder, such as "Bash(npm test)"', list)
    .addOption(
      new Option('--narrator <kind>', 'who tells what the agents do').choices(['model', 'plain', 'off']),
    )
    .option('--only <ids>', 'do only these tasks, optional ones too', list)
    .option('--limit <n>', 'do at most this many tasks', count(1))
    .option('--retries <n>', 'how often a rejected task goes back to the Coder', count(0), 2)
    .option('--no-review', "take the Coder's word")
    .option('--keep-going', 'go on after a task has failed')
    .option('--record <file>', 'record the run, file changes included')
    .option('--replay <file>', 'replay a recording, with no agent')
    .option('--json', 'print the events, one a line, and nothing else')
    .option('--verbose', "show the agents' text and tool calls")
    .action(run);
}

async function run(tasksPath: string, flags: RunFlags): Promise<void> {
  const { only, limit, retries, review, keepGoing, model, allowAll, allowedTools, narrator, record } = flags;
  // Bad input is refused before anything is printed or recorded.
  new TaskTree(readTasks(tasksPath).tasks).select(flags);

  await untilInterrupted((signal) =>
    codingWorkflow
      .create(
        { tasksPath, only, limit, retries, review, keepGoing },
        {
          ...{ model, allowAll, allowedTools, narrator, record, signal },
          runner: shellRunner(flags.agent),
          mode: flags.replay === undefined ? 'live' : 'replay',
          recording: flags.replay,
          cwd: process.cwd(),
          history: false,
        },
      )
      .pipeTo(flags.json ? jsonLines : consoleSink({ verbose: flags.verbose }))
      .run(),
  );
}

const jsonLines: Sink = (events$) => events$.pipe(map(lineOf), writeTo(process.stdout));
