import { Command, Option } from 'commander';
import { realFolders } from '../runners/realFolders';
import { excerpt } from '../sinks/printable';
import * as parse from './flagValues';
import { resolveQueueUrl } from './queueUrl';
import { type AgentFlags, withSandboxFlags, withTimeLimits } from './runFlags';
import { onStopSignals } from './signals';
import { toSandbox } from './toOptions';

interface WorkerFlags extends AgentFlags {
  queue: string;
  concurrency: number;
  readOnly?: boolean;
  setup?: string;
}

export function workerCommand(): Command {
  const command = new Command('worker')
    .description('take agent calls from a queue')
    .requiredOption('--queue <url>', 'redis://… or rediss://…')
    .option('--agent <name>', 'the agent harness that does every call', 'claude')
    .option('--concurrency <n>', 'how many calls at once', parse.count(1), 1)
    .option('--model <name>', 'the model, whichever a call asks for')
    .option('--setup <command>', 'prepares each checkout that an agent may edit', parse.commandLine)
    .optionsGroup('The most that a call may do (by default, edit files):')
    .addOption(new Option('--read-only', 'only read').conflicts(['allowAll', 'allowedTools']))
    .option('--allowed-tools <tools>', 'also use these tools, if it asks for them', parse.list)
    .option(
      '--add-dir <folder>',
      'also use this folder, if it asks for it; repeat it for more',
      parse.folders,
    )
    .option('--allow-all', 'whatever it asks for, a shell included');
  return withTimeLimits(withSandboxFlags(command)).action(work);
}

async function work(flags: WorkerFlags): Promise<void> {
  const { agent, model, concurrency, setup, allowedTools = [], addDir = [] } = flags;
  const { runWorker } = require('../queue/worker/runWorker') as typeof import('../queue/worker/runWorker');
  const [draining, leaving] = [new AbortController(), new AbortController()];
  // The first signal lets running calls finish, and the second stops them.
  onStopSignals(() => (draining.signal.aborted ? leaving : draining).abort());

  await runWorker({
    ...{ agent, model, concurrency, setup, allowedTools },
    url: resolveQueueUrl(flags.queue),
    access: flags.readOnly ? 'read' : flags.allowAll ? 'all' : 'edit',
    addDirs: realFolders(addDir, process.cwd()),
    sandbox: toSandbox(flags),
    timeoutMs: flags.timeout,
    idleTimeoutMs: flags.idleTimeout,
    backgroundTimeoutMs: flags.backgroundTimeout,
    draining: draining.signal,
    leaving: leaving.signal,
    log: (line) => process.stdout.write(`${new Date().toISOString()} ${excerpt(line, 400)}\n`),
  });
  // While Redis is away, BullMQ's own connection would keep trying, and keep the process alive.
  process.exit();
}
