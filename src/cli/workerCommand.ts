import { Command, Option } from 'commander';
import { realFolders } from '../runners/realFolders';
import { excerpt } from '../sinks/printable';
import { commandLine, count, folders, list } from './flagValues';
import { onStopSignals } from './onStopSignals';
import { queueUrl } from './queueUrl';
import { withTimeLimits } from './runFlags';

interface WorkerFlags {
  queue: string;
  agent: string;
  concurrency: number;
  model?: string;
  readOnly?: boolean;
  allowAll?: boolean;
  allowedTools?: string[];
  addDir?: string[];
  setup?: string;
  timeout: number;
  idleTimeout: number;
  backgroundTimeout: number;
}

export function workerCommand(): Command {
  const command = new Command('worker')
    .description('take agent calls from a queue')
    .requiredOption('--queue <url>', 'redis://… or rediss://…')
    .option('--agent <name>', 'the agent harness that does every call', 'claude')
    .option('--concurrency <n>', 'how many calls at once', count(1), 1)
    .option('--model <name>', 'the model, whichever a call asks for')
    .option('--setup <command>', 'prepares each checkout that an agent may edit', commandLine)
    .optionsGroup('The most that a call may do (by default, edit files):')
    .addOption(new Option('--read-only', 'only read').conflicts(['allowAll', 'allowedTools']))
    .option('--allowed-tools <tools>', 'also use these tools, if it asks for them', list)
    .option('--add-dir <folder>', 'also use this folder, if it asks for it; repeat it for more', folders)
    .option('--allow-all', 'whatever it asks for, a shell included');
  return withTimeLimits(command).action(work);
}

async function work({
  queue,
  readOnly,
  allowAll,
  allowedTools = [],
  addDir = [],
  timeout,
  idleTimeout,
  backgroundTimeout,
  ...settings
}: WorkerFlags): Promise<void> {
  const { runWorker } = require('../queue/worker/runWorker') as typeof import('../queue/worker/runWorker');
  const [draining, leaving] = [new AbortController(), new AbortController()];
  onStopSignals(() => (draining.signal.aborted ? leaving : draining).abort());

  await runWorker({
    ...settings,
    url: queueUrl(queue),
    access: readOnly ? 'read' : allowAll ? 'all' : 'edit',
    allowedTools,
    addDirs: realFolders(addDir, process.cwd()),
    timeoutMs: timeout,
    idleTimeoutMs: idleTimeout,
    backgroundTimeoutMs: backgroundTimeout,
    draining: draining.signal,
    leaving: leaving.signal,
    log: (line) => process.stdout.write(`${new Date().toISOString()} ${excerpt(line, 400)}\n`),
  });
  // While Redis is away, BullMQ's own connection would keep trying, and keep the process alive.
  process.exit();
}
