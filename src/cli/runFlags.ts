import { type Command, Option } from 'commander';
import { commandLine, count, dollars, duration, folders, list } from './flagValues';

/** The flags of a run, as its journal stores them. */
export interface RunFlags {
  agent: string;
  model?: string;
  allowAll?: boolean;
  allowedTools?: string[];
  addDir?: string[];
  narrator?: 'model' | 'plain' | 'off';
  only?: string[];
  limit?: number;
  retries: number;
  review: boolean;
  keepGoing?: boolean;
  /** `false` after `resume --no-check`. */
  check?: string[] | false;
  commit?: boolean;
  parallel?: number;
  setup?: string;
  budget?: number;
  maxCalls?: number;
  /** In milliseconds, like the next three. */
  timeout: number;
  idleTimeout: number;
  backgroundTimeout: number;
  patience: number;
  queue?: string;
  record?: string;
  replay?: string;
  json?: boolean;
  verbose?: boolean;
  /** For `ask`, like `yes`. */
  intent?: 'write' | 'read';
  yes?: boolean;
}

/** Gives a command the flags that every run takes. */
export function withRunFlags(command: Command): Command {
  command
    .optionsGroup('Agent:')
    .option('--agent <name>', 'the agent harness that does the work', 'claude')
    .option('--model <name>', "the model, in place of the agent's default")
    .option('--allow-all', 'let the Coder do anything, a shell included')
    .option('--allowed-tools <tools>', 'more tools for the Coder, such as "Bash(npm test *)"', list)
    .option('--add-dir <folder>', 'let agents use a folder outside the project; repeat it for more', folders)
    .addOption(
      new Option('--narrator <kind>', 'who tells what the agents do').choices(['model', 'plain', 'off']),
    )
    .option('--queue <url>', 'hand the calls to workers, through Redis')
    .optionsGroup('Tasks:')
    .option('--only <ids>', 'do only these tasks, optional ones too', list)
    .option('--limit <n>', 'do at most this many tasks', count(1))
    .option('--retries <n>', 'how often a rejected task goes back to the Coder', count(0), 2)
    .option('--no-review', "take the Coder's word")
    .option('--keep-going', 'go on after a task has failed')
    .option(
      '--check <command>',
      'must pass after the Coder; repeat it for more',
      (text, earlier: RunFlags['check']) => [...(earlier || []), commandLine(text)],
    )
    .option('--commit', 'make one commit for each task that passes')
    .option('--parallel <n>', 'run this many [P] tasks at once, each in a git worktree', count(1))
    .option('--setup <command>', 'prepares each worktree, such as "npm ci"', commandLine)
    .optionsGroup('Limits:')
    .option('--budget <usd>', 'start no call once this much is spent', dollars)
    .option('--max-calls <n>', 'start no more calls than this', count(0));
  return withTimeLimits(command)
    .addOption(timeLimit('--patience <time>', 'the longest wait for an outage with no known end', '6h'))
    .optionsGroup('Output:')
    .option('--record <file>', 'record the run, file changes included')
    .option('--json', 'print the events, one a line, and nothing else')
    .option('--verbose', "show the agents' text and tool calls");
}

export function withTimeLimits(command: Command): Command {
  return command
    .addOption(timeLimit('--timeout <time>', 'the longest that a call or a check may take', '30m'))
    .addOption(timeLimit('--idle-timeout <time>', 'the longest that an agent may be silent', '15m'))
    .addOption(
      timeLimit('--background-timeout <time>', "the longest wait for an agent's background commands", '2m'),
    );
}

function timeLimit(flag: string, meaning: string, usual: string): Option {
  return new Option(flag, `${meaning}; 0 is no limit`).argParser(duration).default(duration(usual), usual);
}
