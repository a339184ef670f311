import { type Command, Option } from 'commander';
import type { CodingSettings } from '../board/CodingInput';
import * as parse from './flagValues';

/** The flags that runs and workers share. Times are in milliseconds. */
export interface AgentFlags {
  agent: string;
  model?: string;
  allowAll?: boolean;
  allowedTools?: string[];
  addDir?: string[];
  timeout: number;
  idleTimeout: number;
  backgroundTimeout: number;
}

/** The flags of a run. The journal stores them, so their names are stored format. */
export interface RunFlags extends AgentFlags, Omit<CodingSettings, 'checks' | 'timeoutMs'> {
  narrator?: 'model' | 'plain' | 'off';
  reviewAgent?: string;
  reviewModel?: string;
  fallbackAgent?: string;
  otel?: boolean;
  /** `false` after `resume --no-check`. */
  check?: string[] | false;
  budget?: number;
  maxCalls?: number;
  patience: number;
  queue?: string;
  record?: string;
  replay?: string;
  json?: boolean;
  verbose?: boolean;
  /** `intent` and `yes` are for `ask` only. */
  intent?: 'write' | 'read';
  yes?: boolean;
}

export function withRunFlags(command: Command): Command {
  command
    .optionsGroup('Agent:')
    .option('--agent <name>', 'the agent harness that does the work', 'claude')
    .option('--model <name>', "the model, in place of the agent's default")
    .option('--review-agent <name>', 'another agent harness for the Reviewer')
    .option('--review-model <name>', 'another model for the Reviewer')
    .option('--escalate-model <name>', "the model for a task's last attempt")
    .option('--fallback-agent <name>', 'takes over while the agent is at its usage limit')
    .option('--allow-all', 'let the Coder do anything, a shell included')
    .option('--allowed-tools <tools>', 'more tools for the Coder, such as "Bash(npm test *)"', parse.list)
    .option(
      '--add-dir <folder>',
      'let agents use a folder outside the project; repeat it for more',
      parse.folders,
    )
    .addOption(
      new Option('--narrator <kind>', 'who tells what the agents do').choices(['model', 'plain', 'off']),
    )
    .option('--queue <url>', 'hand the calls to workers, through Redis')
    .optionsGroup('Tasks:')
    .option('--only <ids>', "do only these tasks, be they optional, skipped or a person's", parse.list)
    .option('--skip <ids>', 'leave these tasks out', parse.list)
    .option('--limit <n>', 'do at most this many tasks', parse.count(1))
    .addOption(groupOption('do the tasks under one parent or heading in one call'))
    .option('--context <file>', 'a document for the agents to read; repeat it for more', parse.files)
    .option('--retries <n>', 'how often a rejected task goes back to the Coder', parse.count(0), 2)
    .option('--no-review', "take the Coder's word")
    .option('--keep-going', "set a failed task's changes aside, and go on")
    .option('--max-failures <n>', 'keep going until this many tasks have failed', parse.count(1))
    .option('--check <command>', 'must pass after the Coder; repeat it for more', parse.checks)
    .option('--commit', 'make one commit for each task that passes')
    .addOption(
      new Option(
        '--commit-message <template>',
        'commit with this message; it may hold {id}, {title} and {phase}',
      )
        .argParser(parse.commitTemplate)
        .implies({ commit: true }),
    )
    .option('--parallel <n>', 'run this many [P] tasks at once, each in a git worktree', parse.count(1))
    .option('--setup <command>', 'prepares each worktree, such as "npm ci"', parse.commandLine)
    .option(
      '--copy <file>',
      'an ignored file that each worktree needs, such as .env; repeat it for more',
      parse.files,
    )
    .optionsGroup('Limits:')
    .option('--budget <usd>', 'start no call once this much is spent', parse.dollars)
    .option('--max-calls <n>', 'start no more calls than this', parse.count(0));
  withTimeLimits(command);
  return addTimeLimit(command, '--patience', 'the longest wait for an outage with no known end', '6h')
    .optionsGroup('Output:')
    .option('--record <file>', 'record the run, file changes included')
    .option('--otel', 'export traces, as the OTEL_* variables say')
    .option('--json', 'print the events, one a line, and nothing else')
    .option('--verbose', "show the agents' text and tool calls");
}

export function groupOption(meaning: string): Option {
  return new Option('--group <by>', meaning).choices(['parent', 'heading']);
}

export function withTimeLimits(command: Command): Command {
  addTimeLimit(command, '--timeout', 'the longest that a call or a check may take', '30m');
  addTimeLimit(command, '--idle-timeout', 'the longest that an agent may be silent', '15m');
  addTimeLimit(command, '--background-timeout', "the longest wait for an agent's background commands", '2m');
  return command;
}

function addTimeLimit(command: Command, flag: string, meaning: string, byDefault: string): Command {
  const option = new Option(`${flag} <time>`, `${meaning}; 0 is no limit`).argParser(parse.duration);
  return command.addOption(option.default(parse.duration(byDefault), byDefault));
}
