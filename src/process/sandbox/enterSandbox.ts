// The program that starts one command in the sandbox, and serves its network for as long as it runs. It is a process of
// its own, since the library keeps one set of rules for a process, listens for signals, and puts files in its directory.
import { once } from 'node:events';
import { appendFileSync, openSync, readFileSync } from 'node:fs';
import { constants } from 'node:os';
import type { SandboxRuntimeConfig } from '@anthropic-ai/sandbox-runtime' with {
  'resolution-mode': 'import',
};
import { shellQuoted } from '../shellQuoted';
import { startInOurPlace } from '../spawn';

/** What this program reads from the file that is its first argument. */
export interface SandboxOrder {
  rules: SandboxRuntimeConfig;
  /** The path of the bash script to run inside. It writes the line `started` to descriptor 3. */
  script: string;
  /** The file of that descriptor. This program adds `blocked HOST:PORT` and `failed REASON`. */
  log: string;
  hasChannel: boolean;
}

const order = JSON.parse(readFileSync(process.argv[2] ?? '', 'utf8')) as SandboxOrder;
const log = (line: string): void => appendFileSync(order.log, `${line.replaceAll('\n', ' ')}\n`);

// Once the command runs, only the command gets the signal, and this program ends with it.
const exit = (): void => process.exit(143);
process.on('SIGTERM', exit);

async function enter(): Promise<number> {
  const { SandboxManager, SandboxRuntimeConfigSchema } = await import('@anthropic-ai/sandbox-runtime');
  const rules = SandboxRuntimeConfigSchema.parse(order.rules);
  await SandboxManager.initialize(rules, async ({ host, port }) => (log(`blocked ${host}:${port}`), false));
  // The library would go on without the filter that keeps a command from the run's control channel.
  const unfiltered = SandboxManager.checkDependencies().warnings.find((text) => text.includes('seccomp'));
  if (unfiltered) throw new Error(unfiltered);

  const line = await SandboxManager.wrapWithSandbox(`. ${shellQuoted(order.script)}`);
  const child = startInOurPlace('/bin/sh', ['-c', line], openSync(order.log, 'a'), order.hasChannel);
  process.off('SIGTERM', exit);
  const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
  return code ?? 128 + constants.signals[signal];
}

enter().then(
  (code) => process.exit(code),
  (error: Error) => (log(`failed ${error.message}`), process.exit(1)),
);
