import { type Command, Option } from 'commander';
import type { CodingSettings } from '../board/CodingInput';
import { HarnessError } from '../events/HarnessError';
import * as parse from './flagValues';

export const DEFAULT_AGENT = 'claude';

/** The flags that runs and workers share. Times are in milliseconds. */
export interface AgentFlags {
  agent: string;
  model?: string;
  allowAll?: boolean;
  allowedTools?: string[];
  addDir?: string[];
  sandbox?: boolean;
  allowHost?: string[];
  timeout: number;
  idleTimeout: number;
  backgroundTimeout: number;
}

/** The flags of a run. The journal stores them, so their names are stored format. */
export interface RunFlags extends Omit<AgentFlags, 'agent'>, Omit<CodingSettings, 'checks' | 'timeoutMs'> {
  /** Without one, a workflow file keeps its own runner. */
  agent?: string;
  narrator?: 'model' | 'plain' | 'off';
  reviewAgent?: string;
  fallbackAgent?: string;
  otel?: boolean;
  check?: string[];
  budget?: number;
  maxCalls?: number;
  /** As it was typed. */
  until?: string;
  patience: number;
  queue?: string;
  branch?: string;
  onEnd?: string;
  /** For a workflow file only. */
  input?: unknown;
  record?: string;
  replay?: string;
  json?: boolean;
  verbose?: boolean;
  /** `intent` and `yes` are for `ask` only. */
  intent?: 'write' | 'read';
  yes?: boolean;
}

// The heading under which the help shows a flag also says what the flag is for.
const LIST_FLAGS = 'For a task list:';
const FILE_FLAGS = 'For a workflow file:';

/** Adds the flags that `run`, `ask`, `resume` and `init` share. Each description fits a line of 80 columns. */
export function withRunFlags(command: Command): Command {
  command
    .optionsGroup('Agent:')
    .option('--agent <name>', `the agent harness (default: ${DEFAULT_AGENT})`)
    .option('--model <name>', "the model, in place of the agent's default")
    .option('--fallback-agent <name>', 'works while the agent is at its usage limit')
    .option('--allow-all', 'let the Coder do anything, a shell included')
    .option('--allowed-tools <tools>', 'more tools, such as "Bash(npm test *)"', parse.list)
    .option('--add-dir <folder>', 'another folder that agents may use; repeatable', parse.folders);
  withSandboxFlags(command)
    .option('--queue <url>', 'hand the calls to workers, through Redis')
    .optionsGroup(LIST_FLAGS)
    .option('--only <ids>', 'do only these tasks', parse.list)
    .option('--skip <ids>', 'leave these tasks out', parse.list)
    .option('--limit <n>', 'do at most this many tasks', parse.count(1))
    .addOption(groupOption('one call for each'))
    .option('--context <file>', 'a document for the agents to read; repeatable', parse.files)
    .option('--check <command>', 'must pass after the Coder; repeatable', parse.checks)
    .option('--retries <n>', 'further attempts at a task', parse.count(0), 2)
    .option('--escalate-model <name>', "the model for a task's last attempt")
    .option('--review-agent <name>', 'another agent harness for the Reviewer')
    .option('--review-model <name>', 'another model for the Reviewer')
    .option('--no-review', "take the Coder's word")
    .option('--keep-going', "set a failed task's changes aside, and go on")
    .option('--max-failures <n>', 'keep going until this many tasks have failed', parse.count(1))
    .option('--commit', 'make one commit for each task that passes')
    .addOption(
      new Option('--commit-message <template>', 'commit with this text: {id}, {title}, {phase}')
        .argParser(parse.commitTemplate)
        .implies({ commit: true }),
    )
    .option('--parallel <n>', 'do this many [P] tasks at once, in worktrees', parse.count(1))
    .option('--setup <command>', 'prepares each worktree, such as "npm ci"', parse.commandLine)
    .option('--copy <file>', 'an ignored file that worktrees need; repeatable', parse.files)
    .optionsGroup('Limits:')
    .option('--budget <usd>', 'start no call once this much is spent', parse.dollars)
    .option('--max-calls <n>', 'start no more calls than this', parse.count(0))
    .option('--until <time>', 'start no task after this time, such as 07:00', parse.stopTime);
  withTimeLimits(command);
  return addTimeLimit(command, '--patience', 'the longest wait for an outage', '6h')
    .optionsGroup('Output:')
    .addOption(
      new Option('--branch <name>', 'commit to this branch, new or continued')
        .argParser(parse.branch)
        .implies({ commit: true }),
    )
    .option('--on-end <command>', 'runs when the run has ended, in whatever way', parse.commandLine)
    .option('--record <file>', 'record the run, file changes included')
    .option('--otel', 'export traces, as the OTEL_* variables say')
    .addOption(new Option('--narrator <kind>', 'narration').choices(['model', 'plain', 'off']))
    .option('--json', 'print the events, one a line, and nothing else')
    .option('--verbose', "show the agents' text and tool calls");
}

export function withInputFlag(command: Command): Command {
  return command.optionsGroup(FILE_FLAGS).option('--input <json>', 'its input', parse.json);
}

/** Adds every flag of `run`. */
export function withEveryRunFlag(command: Command): Command {
  return withInputFlag(withReplayFlag(withRunFlags(command)));
}

export function withReplayFlag(command: Command): Command {
  return command.option('--replay <file>', 'replay a recording, with no agent');
}

/** Adds the opposite of each flag so far that has no default, such as `--no-commit`, to turn off a stored setting. */
export function withOpposites(command: Command): Command {
  for (const option of command.options.filter(canBeOff)) {
    const opposite = option.negate ? `--${option.attributeName()}` : `--no-${option.name()}`;
    command.addOption(new Option(opposite).helpGroup(option.helpGroupHeading ?? '').hideHelp());
  }
  return command.addHelpText(
    'after',
    '\nA time limit of 0 is none. Put no- before a flag to turn it off: --no-commit.',
  );
}

/** `false` is a value of `--input` like any other. */
function canBeOff({ defaultValue, long }: Option): boolean {
  return defaultValue === undefined && long !== '--input';
}

/** A command's flags, less each value that a flag such as `--no-branch` has turned off. */
export function readFlags(command: Command): RunFlags {
  const withValue = command.options.filter((option) => option.required && canBeOff(option));
  const isOff = (name: string, value: unknown): boolean =>
    value === false && withValue.some((option) => option.attributeName() === name);
  return Object.fromEntries(Object.entries(command.opts()).filter((flag) => !isOff(...flag))) as RunFlags;
}

/** Whether a flag has an effect on a workflow file, or else on a task list. */
export function suits({ helpGroupHeading }: Option, isWorkflowFile: boolean): boolean {
  return helpGroupHeading !== (isWorkflowFile ? LIST_FLAGS : FILE_FLAGS);
}

export function refuseUnsuitedFlags(command: Command, isWorkflowFile: boolean): void {
  const unsuited = command.options.find(
    (option) =>
      command.getOptionValueSource(option.attributeName()) === 'cli' && !suits(option, isWorkflowFile),
  );
  if (!unsuited) return;
  const message = isWorkflowFile
    ? `${unsuited.long} is for a task list, and a workflow file would ignore it. Give your workflow its settings with --input.`
    : `${unsuited.long} is for a workflow file, such as flow.ts. A task list takes no input.`;
  throw new HarnessError('INVALID_USAGE', message);
}

export function groupOption(meaning: string): Option {
  return new Option('--group <by>', meaning).choices(['parent', 'heading']);
}

export function withSandboxFlags(command: Command): Command {
  return command
    .option('--sandbox', 'confine agents, checks, setups and commit hooks')
    .addOption(
      new Option('--allow-host <host>', 'a host that the sandbox opens; repeatable')
        .argParser(parse.hosts)
        .implies({ sandbox: true }),
    );
}

export function withTimeLimits(command: Command): Command {
  addTimeLimit(command, '--timeout', 'for a call or a check', '30m');
  addTimeLimit(command, '--idle-timeout', "for an agent's silence", '15m');
  addTimeLimit(command, '--background-timeout', 'for background commands', '2m');
  return command;
}

function addTimeLimit(command: Command, flag: string, meaning: string, byDefault: string): Command {
  const option = new Option(`${flag} <time>`, meaning).argParser(parse.duration);
  return command.addOption(option.default(parse.duration(byDefault), byDefault));
}
